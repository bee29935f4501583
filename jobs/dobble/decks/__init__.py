"""The mathematics of decks: making, checking and completing them."""
