"""Code that Numba compiles, and the tables that it reads."""
