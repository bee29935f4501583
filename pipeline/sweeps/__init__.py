"""A sweep in one process: what was asked for, one part of it, and its figures."""
