"""Draw precision.svg: the precision of both tests on squares, from the tables beside it."""

import csv
from pathlib import Path

from dominosweep import Plot
from dominosweep.pipeline.answers.report.charts import Chart, svg

FOLDER = Path(__file__).parent


def on_squares(table: str, column: str) -> dict[int, float]:
    """A column's value for each side."""
    rows = csv.DictReader((FOLDER / table).read_text().splitlines())
    return {int(row["rows"]): float(row[column]) for row in rows if row["rows"] == row["cols"]}


if __name__ == "__main__":
    colour = on_squares("colour_test_squares.csv", "colour_test_precision")
    component = on_squares("precision.csv", "component_test_precision")
    plot = Plot(
        title="",
        query="",
        x_label="side of the square whose subsets are the boards",
        y_label="tileable, of boards that pass",
        percent=True,
    )
    rows = [(side, share, component.get(side)) for side, share in colour.items()]
    chart = Chart(plot, ["side", "colour test", "component test"], rows)
    (FOLDER / "precision.svg").write_bytes(svg(chart, size=(6, 3.2)))
