"""The `census` job: totals over all boards of a size, without visiting them."""

import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from dominosweep.jobs.tiling.reference import census_plain
from dominosweep.jobs.tiling.sweeps import plots
from dominosweep.pipeline.contract import Batch, Column, Figure, Job, Row, Tally
from dominosweep.pipeline.errors import suggest

TESTS = ("components", "tileable", "unique")  # The slowest first.
MAX_CELLS = 1000

# The longest board of each width whose states fit in about 1.5 GB. A piece's imbalance grows with
# the length, and must fit a byte; profiles depend on the width alone.
_LONGEST = {
    "components": {1: 240, 2: 120, 3: 80, 4: 60, 5: 48, 6: 40, 7: 24, 8: 14, 9: 10},
    "tileable": dict.fromkeys(range(1, 12), MAX_CELLS),
    "unique": dict.fromkeys(range(1, 10), MAX_CELLS),
}


class Census(BaseModel, frozen=True):
    """An item is one test."""

    rows: int = Field(ge=1, description="rows of the rectangle")
    cols: int = Field(
        ge=1, description="its columns; the short side is at most 9, or 11 for tileable"
    )
    tests: str = Field(
        ",".join(TESTS), description=f"a comma-separated choice of {', '.join(TESTS)}"
    )

    @field_validator("tests", mode="before")
    @classmethod
    def _in_order(cls, given: object) -> str:
        words = map(str, given) if isinstance(given, list | tuple) else str(given).split(",")
        names = {word.strip().lower() for word in words} - {""}
        for name in sorted(names - set(TESTS)) or ([] if names else [""]):
            raise ValueError(
                f"there is no test {name!r}.{suggest(name, TESTS)} Choose among {', '.join(TESTS)}"
            )
        return ",".join(test for test in TESTS if test in names)

    @model_validator(mode="after")
    def _fits_memory(self) -> Self:
        width, length = sorted((self.rows, self.cols))
        size = f"rows={self.rows}, cols={self.cols}"
        if width * length > MAX_CELLS:
            raise ValueError(f"{size} gives {width * length:,} cells; the limit is {MAX_CELLS:,}")
        fitting = [test for test in TESTS if length <= _LONGEST[test].get(width, 0)]
        for test in (test for test in self.tests.split(",") if test not in fitting):
            longest = _LONGEST[test].get(width)
            limit = f"{width}x{longest}" if longest else f"a short side of {max(_LONGEST[test])}"
            remedy = f"Try tests={','.join(fitting)}" if fitting else "Choose a narrower rectangle"
            raise ValueError(
                f"{size} would not fit in memory for {test}; its limit is {limit}. {remedy}"
            )
        return self


def _row(params: Census, item: int, passing: int) -> Row:
    cells = params.rows * params.cols
    return {
        "test": params.tests.split(",")[item],
        "boards": 1 << cells,
        # Taking the dark cells that are present and the light ones that are not is a bijection.
        "colour_balanced": math.comb(cells, cells // 2),
        "passing": passing,
    }


def _compute(params: Census, start: int, stop: int, columns: Collection[str]) -> Iterator[Batch]:
    from dominosweep.jobs.tiling.kernels.census_kernels import census

    for item in range(start, stop):
        for passing in census(params.tests.split(",")[item], *sorted((params.rows, params.cols))):
            row = _row(params, item, passing or 0)
            yield {name: [] if passing is None else [value] for name, value in row.items()}


def _reference(params: Census, item: int) -> list[Row]:
    test = params.tests.split(",")[item]
    return [_row(params, item, census_plain.census(test, *sorted((params.rows, params.cols))))]


def _figures(params: Census, groups: Sequence[Row]) -> dict[str, Figure]:
    passing = {group["test"]: group["sum_passing"] for group in groups}
    coloured, tileable = groups[0]["sum_colour_balanced"], passing.get("tileable")

    def precision(passed: int | None) -> Fraction | None:
        return Fraction(tileable, passed) if tileable and passed else None

    return {
        "boards": groups[0]["sum_boards"],
        "colour_balanced": coloured,
        "components_balanced": passing.get("components"),
        "tileable": tileable,
        "uniquely_tileable": passing.get("unique"),
        "colour_test_precision": precision(coloured),
        "component_test_precision": precision(passing.get("components")),
    }


def _label(params: Census) -> str:
    chosen = "" if params.tests == ",".join(TESTS) else f"_{params.tests.replace(',', '_')}"
    return f"{params.rows}x{params.cols}{chosen}"


CENSUS = Job(
    name="census",
    version=1,
    description="Exact totals over all boards of a size, without visiting them.",
    unit="tests",
    params=Census,
    columns=(
        Column("test", "string", "tileable, unique or components"),
        Column("boards", "bignum", "all subsets of the rectangle's cells"),
        Column("colour_balanced", "bignum", "those that pass the colour test"),
        Column("passing", "bignum", "those that pass this row's test"),
    ),
    size=lambda params: len(params.tests.split(",")),
    compute=_compute,
    tally=Tally(by="test", sums=("boards", "colour_balanced", "passing")),
    figures=_figures,
    partial_figures=False,
    meanings={
        "boards": "the empty board included",
        "colour_balanced": "pass the colour test",
        "components_balanced": "pass the component test",
        "tileable": "have a tiling",
        "uniquely_tileable": "have exactly one",
        "colour_test_precision": "of those it passes are tileable",
        "component_test_precision": "of those it passes are tileable",
    },
    part_size=lambda params: 1,
    threads=True,
    reference=_reference,
    label=_label,
    plots=plots.CENSUS,
    trend=plots.PRECISION_BY_SIZE,
)
