"""Tiles and hands, and their notations."""
