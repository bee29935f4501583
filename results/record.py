"""Make the tables of record in this folder: python results/record.py [NAME...]

Every value comes from a new run. Where two jobs give the same figure, both are run and must agree.
"""

import csv
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import dominosweep
from dominosweep.pipeline.answers.report.charts import Chart, svg
from dominosweep.pipeline.files.formats import write_csv
from dominosweep.pipeline.jobcode import registry

FOLDER = Path(__file__).parent
NO_SOURCE = "no source known"
LARGEST_SWEPT_SIDE = 6
LARGEST_SEARCHED_SET = 8

Row = dict[str, Any]


def _figures(job: str, **params: Any) -> Row:
    with tempfile.TemporaryDirectory() as results:
        return dominosweep.run(job, params, keep=False, results=results).figures


def _tally(job: str, **params: Any) -> list[Row]:
    with tempfile.TemporaryDirectory() as results:
        groups = dominosweep.run(job, params, keep=False, results=results).tally.to_pandas()
    return [{str(name): value for name, value in row.items()} for row in groups.to_dict("records")]


def _agreed(jobs: list[str], **params: Any) -> Row:
    figures: Row = {}
    for job in jobs:
        for name, value in _figures(job, **params).items():
            if figures.setdefault(name, value) != value:
                raise SystemExit(f"{' and '.join(jobs)} differ on {name} for {params}.")
    return figures


def _row(keys: Row, figures: Row, names: str, *jobs: str) -> Row:
    """The named figures, and which of them the jobs know a published value for."""
    sources: dict[str, str] = {}

    def is_this(params: Mapping[str, Any]) -> bool:
        return keys.items() <= params.items()

    for job in map(registry.installed_job, jobs):
        for claim in job.claims:
            if isinstance(claim.value, str) and any(map(is_this, claim.params)):
                summed = " (as part of a sum)" if len(claim.params) > 1 else ""
                corrects = "corrects the " if claim.corrected else ""
                sources[claim.value] = corrects + (claim.source or "informal write-up") + summed
        sources |= {known.figure: known.source for known in job.known if is_this(known.params)}
    published = [f"{name}: {sources[name]}" for name in names.split() if name in sources]
    values = {name: figures.get(name) for name in names.split()}
    return keys | values | {"jobs": " ".join(jobs), "published": "; ".join(published) or NO_SOURCE}


def _sizes(side: int) -> list[Row]:
    return [{"rows": r, "cols": c} for c in range(1, side + 1) for r in range(1, c + 1)]


def precision(side: int = 8) -> Iterator[Row]:
    """Both tests, by census, and by sweep too where that is quick."""
    counts = "boards colour_balanced components_balanced tileable"
    for size in _sizes(side):
        jobs = ["census", "boards"] if size["cols"] <= LARGEST_SWEPT_SIDE else ["census"]
        figures = _agreed(jobs, **size)
        yield _row(size, figures, f"{counts} colour_test_precision component_test_precision", *jobs)


def colour_test(side: int = 10) -> Iterator[Row]:
    """The colour test alone, which reaches further."""
    names = "boards colour_balanced tileable colour_test_precision"
    for size in _sizes(side):
        figures = _figures("census", **size, tests="tileable")
        yield _row(size, figures, names, "boards") | {"jobs": "census"}


def unique_tilings(side: int = 6) -> Iterator[Row]:
    """Boards with one tiling, and leaf forcing on the connected ones."""
    names = "uniquely_tileable connected_uniquely_tileable without_leaf forcing_failed"
    for size in _sizes(side):
        figures = _agreed(["boards", "unique"], **size)
        yield _row(size, figures, names, "boards", "unique")


def layouts(largest: int = 22) -> Iterator[Row]:
    """Valid layouts: by search where it reaches, and by the formula for every even set."""
    names = "valid_layouts eulerian_circuits probability games_for_even_odds"
    for double in range(largest + 1):
        jobs = ["layouts"] * (double % 2 or double <= LARGEST_SEARCHED_SET)
        jobs += ["circuits"] * (double > 0 and double % 2 == 0)
        yield _row({"double": double}, _agreed(jobs, double=double), names, *jobs)


def deals(double: int = 6, hand_size: int = 14) -> Iterator[Row]:
    """Two-player deals, in all and by the doubles in the first hand."""
    for rules in ("strict", "cooperative"):
        groups = _tally("deals", double=double, hand_size=hand_size, rules=rules)
        for doubles in ["any", *sorted({group["doubles"] for group in groups})]:
            some = [group for group in groups if doubles in ("any", group["doubles"])]
            yield {
                "rules": rules,
                "doubles": doubles,
                "classes": sum(group["count"] for group in some),
                "deals": sum(group["sum_weight"] for group in some),
                "wins": sum(group["sum_weight"] for group in some if group["outcome"] == 1),
                "published": NO_SOURCE,
            }


def decks(max_order: int = 128) -> Iterator[Row]:
    """Each order and construction."""
    sources = {
        "exists": "plane: classical, at every prime power",
        "bruck_ryser": "plane: the Bruck-Ryser theorem",
        "computer_search": "plane: the computer search of 1989",
    }
    for group in _tally("decks", max_order=max_order):
        yield {
            **{name: group[name] for name in ("order", "construction")},
            **{name: group[f"sum_{name}"] for name in ("cards", "bad_pairs")},
            "plane": group["plane"],
            "published": sources.get(group["plane"], NO_SOURCE),
        }


TABLES: dict[str, Callable[..., Iterator[Row]]] = {
    table.__name__: table
    for table in (precision, colour_test, unique_tilings, layouts, deals, decks)
}


def write(name: str, folder: Path, *limits: int) -> Path:
    """Compute a table, and only then write it."""
    rows = list(TABLES[name](*limits))
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        write_csv(list(rows[0]), (list(row.values()) for row in rows), file)
    return folder / f"{name}.csv"


def draw() -> None:
    """The precision of both tests on squares, from the tables."""

    def squares(name: str, column: str) -> dict[int, float]:
        rows = csv.DictReader((FOLDER / f"{name}.csv").read_text().splitlines())
        return {int(row["rows"]): float(row[column]) for row in rows if row["rows"] == row["cols"]}

    colour = squares("colour_test", "colour_test_precision")
    component = squares("precision", "component_test_precision")
    plot = dominosweep.Plot(
        title="",
        query="",
        x_label="side of the square whose subsets are the boards",
        y_label="tileable, of boards that pass",
        percent=True,
    )
    rows = [(side, share, component.get(side)) for side, share in colour.items()]
    chart = Chart(plot, ["side", "colour test", "component test"], rows)
    (FOLDER / "precision.svg").write_bytes(svg(chart, size=(6, 3.2)))


if __name__ == "__main__":
    if unknown := [name for name in sys.argv[1:] if name not in (*TABLES, "plot")]:
        raise SystemExit(
            f"There is no table {unknown[0]!r}. Choose among {', '.join(TABLES)}, plot."
        )
    for wanted in sys.argv[1:] or (*TABLES, "plot"):
        draw() if wanted == "plot" else print(f"Wrote {write(wanted, FOLDER)}.")
