"""The largest polyomino runs, which take about a quarter of an hour of CPU time."""

from pathlib import Path

from benchmarks.polyominoes import print_run, with_cpu


def main(scratch: Path) -> None:
    """Print the rows of the table."""
    with_cpu("polyominoes cells=4 --keep false", scratch)  # These two compile the kernels.
    with_cpu("polyomino_census cells=4", scratch)
    print_run("polyomino_census cells=26", scratch)
    print_run("polyomino_census cells=30", scratch)
    print_run("polyominoes cells=20 symmetry=fixed --keep false", scratch)
