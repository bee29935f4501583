"""A run's folder: its format, and reading it."""
