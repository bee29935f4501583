"""Printing a deck on round cards."""
