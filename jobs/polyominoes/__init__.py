"""Polyominoes, and which of them dominoes tile."""
