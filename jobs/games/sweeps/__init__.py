"""Job definitions, with their claims and plots."""
