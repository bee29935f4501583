"""Slow, plain methods that share no code with the fast ones, and check them."""
