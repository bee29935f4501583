"""The mathematics of games: rules, perfect play, and the hardness reductions."""
