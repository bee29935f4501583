"""The mathematics of laying tiles in a line."""
