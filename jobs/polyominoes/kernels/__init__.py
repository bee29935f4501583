"""Compiled code for listing polyominoes, and for counting them without a list."""
