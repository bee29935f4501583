"""A job of one trivial item, so that a grid of it measures the pipeline alone."""

import dominosweep


@dominosweep.function_job(size=1, columns={"x": int}, threads=True)
def tiny(item: int, n: int) -> int:
    """The parameter itself."""
    return n
