"""The polyomino runs that take minutes: python -m benchmarks.polyominoes_long"""

import csv
import tempfile
from pathlib import Path

from benchmarks.polyominoes import print_run, with_cpu

RECORD = Path(__file__).parents[1] / "results/polyominoes.csv"


def run_and_compare(job: str, cells: int, scratch: Path, options: str = "") -> None:
    """Time a new run, and hold its counts equal to those in the table of record."""
    run, _ = print_run(f"{job} cells={cells} {options}".strip(), scratch)
    with RECORD.open(encoding="utf-8", newline="") as file:
        rows = {row["symmetry"]: row for row in csv.DictReader(file) if row["cells"] == str(cells)}
    for name in ("tileable", "uniquely_tileable"):
        for figure, symmetry in ((name, "free"), (f"fixed_{name}", "fixed")):
            is_counted = symmetry == "free" or job == "polyomino_census"
            if is_counted and run.json["figures"][figure] != rows[symmetry][name]:
                raise SystemExit(f"{job} at {cells} cells differs from {RECORD.name} in {figure}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with_cpu("polyominoes cells=4 --keep false", Path(folder))  # These two compile the kernels.
        with_cpu("polyomino_census cells=4", Path(folder))
        run_and_compare("polyomino_census", 26, Path(folder))
        run_and_compare("polyominoes", 20, Path(folder), "--keep false")
        run_and_compare("polyomino_census", 30, Path(folder))
