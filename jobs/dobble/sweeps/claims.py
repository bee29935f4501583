"""The published figures on Dobble that `reproduce` recomputes."""

from dominosweep.pipeline.contract import Claim

DECKS = [
    Claim(
        "Dobble: the valid deck of order 7",
        "57 cards of 8 symbols",
        [{"max_order": 7}],
        lambda row: f"{row['cards']} cards of {row['symbols_per_card']} symbols",
        row={"order": 7, "construction": "shift", "valid": True},
    )
]
