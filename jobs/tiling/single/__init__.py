"""The mathematics of one board of any size."""
