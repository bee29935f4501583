"""The `rectangles` job: exact counts against Float64 and against the closed forms."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from functools import cache

from pydantic import BaseModel, Field

from dominosweep.jobs.tiling.single.board import Board, named_board
from dominosweep.jobs.tiling.single.one_board import count_tilings
from dominosweep.jobs.tiling.single.profile_program import count_by_profiles, count_in_float64
from dominosweep.jobs.tiling.sweeps import claims, plots
from dominosweep.pipeline.contract import Batch, Column, Figure, Job, Row, Tally


class UpTo(BaseModel, frozen=True):
    """The Float64 program keeps 2^side numbers for a square."""

    max_cells: int = Field(ge=1, le=500, description="the largest area")


@cache
def _shapes(max_cells: int) -> list[tuple[int, str, int, int]]:
    """The cells, name, rows and cols of each shape, by area, with rows at most cols."""
    sides = range(1, max_cells + 1)
    shapes = [(r * c, f"{r}x{c}", r, c) for r in sides for c in range(r, max_cells // r + 1)]
    shapes += [
        (2 * n * (n + 1), f"aztec:{n}", 2 * n, 2 * n) for n in sides if 2 * n * (n + 1) <= max_cells
    ]
    return sorted(shapes, key=lambda shape: (shape[0], shape[1].startswith("aztec"), shape[2]))


def cosine_product(rows: int, cols: int) -> float:
    """Kasteleyn's and Temperley and Fisher's product for a rectangle, in Float64."""
    return math.prod(
        4 * math.cos(math.pi * j / (rows + 1)) ** 2 + 4 * math.cos(math.pi * k / (cols + 1)) ** 2
        for j in range(1, (rows + 1) // 2 + 1)
        for k in range(1, (cols + 1) // 2 + 1)
    )


def _row(params: UpTo, item: int, count: Callable[[Board], int]) -> Row:
    cells, name, rows, cols = _shapes(params.max_cells)[item]
    board, is_aztec = named_board(name), name.startswith("aztec")
    assert board is not None
    tilings = count(board)
    rounded = error = product_error = math.nan
    if not is_aztec:
        rounded = count_in_float64(rows, cols)
        error = float(int(rounded) - tilings)
        if tilings:
            product_error = float(abs(Fraction(cosine_product(rows, cols)) / tilings - 1))
    return {
        "item": item,
        "shape": name,
        "cells": cells,
        "aztec": is_aztec,
        "tilings": tilings,
        "float64_tilings": rounded,
        "float64_error": error,
        "float64_fails": not is_aztec and error != 0,
        "product_error": product_error,
        "aztec_form_fails": is_aztec and tilings != 2 ** (cells // 4),
    }


def _compute(params: UpTo, start: int, stop: int, columns: Collection[str]) -> Iterator[Batch]:
    for item in range(start, stop):
        yield {name: [value] for name, value in _row(params, item, count_tilings).items()}


def _by_the_other_method(board: Board) -> int:
    """Whichever of the two exact methods `count_tilings` does not choose, where it is feasible."""
    from dominosweep.jobs.tiling.single import kasteleyn

    if len(board.cells) % 2 or 10 < board.rows <= 16:
        return count_by_profiles(board.cells) if board.rows <= 16 else 0
    return kasteleyn.count(board.cells, lambda _: None)


def _figures(params: UpTo, groups: Sequence[Row]) -> dict[str, Figure]:
    def count(flag: str) -> int:
        return sum(group["count"] for group in groups if group[flag])

    first = min((group["least_item"] for group in groups if group["float64_fails"]), default=None)
    errors = [group["greatest_product_error"] for group in groups]
    return {
        "rectangles": sum(group["count"] for group in groups) - count("aztec"),
        "float64_failures": count("float64_fails"),
        "first_float64_failure": None if first is None else _shapes(params.max_cells)[first][1],
        "worst_product_error": max((e for e in errors if not math.isnan(e)), default=None),
        "aztec_diamonds": count("aztec"),
        "aztec_mismatches": count("aztec_form_fails"),
    }


RECTANGLES = Job(
    name="rectangles",
    version=1,
    description="Rectangles and Aztec diamonds up to an area: exact, in Float64, and by formula.",
    unit="shapes",
    params=UpTo,
    columns=(
        Column("item", "int32", "the shape's place, by area"),
        Column("shape", "string", "RxC with R at most C, or aztec:N"),
        Column("cells", "int32", "its area"),
        Column("aztec", "bool", "it is an Aztec diamond; then the Float64 columns are NaN"),
        Column("tilings", "bignum", "the exact count"),
        Column("float64_tilings", "float64", "the broken-profile program's answer in Float64"),
        Column("float64_error", "float64", "that answer minus the exact count"),
        Column("float64_fails", "bool", "that error is not 0"),
        Column("product_error", "float64", "the cosine product's relative error; NaN if no tiling"),
        Column("aztec_form_fails", "bool", "the count of order n is not 2^(n(n+1)/2)"),
    ),
    size=lambda params: len(_shapes(params.max_cells)),
    compute=_compute,
    tally=Tally(
        by=("aztec", "float64_fails", "aztec_form_fails"), least="item", greatest="product_error"
    ),
    figures=_figures,
    partial_figures=False,
    meanings={
        "rectangles": "up to turning",
        "float64_failures": "are miscounted in Float64",
        "first_float64_failure": "the smallest of them by area",
        "worst_product_error": "relative, for the cosine product in Float64",
        "aztec_diamonds": "counted exactly",
        "aztec_mismatches": "differ from their closed form",
    },
    part_size=lambda params: 32,
    threads=True,
    reference=lambda params, item: [_row(params, item, _by_the_other_method)],
    label=lambda params: str(params.max_cells),
    smallest=("item", "shape"),
    example="float64_fails",
    plots=plots.RECTANGLES,
    claims=claims.RECTANGLES,
)
