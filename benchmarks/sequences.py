"""Grids: a sequence from start to finish, and many tiny points."""

from pathlib import Path

from benchmarks.measure import measure, median_of, print_row

STRIP = ("census", "rows=3", "cols=1..30", "tests=tileable", "--figure", "tileable", "--recurrence")
TINY = Path(__file__).with_name("tiny_points.py")


def main(scratch: Path) -> None:
    """Print the rows of the table."""
    measure("run", "census", "rows=3", "cols=3", "--results", scratch / "compiling")
    words = ("sequence", *STRIP, "--json", "--results", scratch / "strip")
    first, again = measure(*words), median_of(3, *words)
    if first.json["recurrence"]["coefficients"] != ["5", "5", "-11", "4"]:
        raise SystemExit("The strip has another recurrence.")
    print_row("`sequence` of 30 strips, with their recurrence", f"{first.seconds:.1f} s")
    print_row("the same again", f"{again.seconds:.2f} s")
    for points in (100, 1000):
        run = measure("run", TINY, f"n=1..{points}", "--json", "--results", scratch / str(points))
        if [int(each["figures"]["sum_x"]) for each in run.json["runs"]] != [*range(1, points + 1)]:
            raise SystemExit("A point has a wrong figure.")
        result = f"{run.seconds:.1f} s, {run.peak_bytes / 1e6:.0f} MB"
        print_row(f"`run` of a grid of {points:,} tiny points", result)
