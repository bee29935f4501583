"""Plain methods that the kernels are checked against."""
