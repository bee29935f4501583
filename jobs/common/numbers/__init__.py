"""Arithmetic and statistics."""
