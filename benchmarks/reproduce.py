"""The `reproduce` command, whole."""

from pathlib import Path

from benchmarks.measure import measure, print_row


def main(scratch: Path) -> None:
    """Print the rows of the table. The kernel cache starts empty."""
    for when in ("first ever, compiling", "kernels compiled"):
        run = measure("reproduce", "--json")
        print_row(f"{len(run.json['claims'])} claims, {when}", f"{run.seconds:.0f} s")
