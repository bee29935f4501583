"""The published counts of polyominoes that `reproduce` recomputes."""

from collections.abc import Callable

from dominosweep.jobs.polyominoes.sweeps import known
from dominosweep.pipeline.contract import Claim, Figure, Row


def _claim(
    what: str,
    published: known.Published,
    value: str | Callable[[Row], Figure],
    cells: int,
    **params: str,
) -> Claim:
    return Claim(
        f"{cells} cells: {what}",
        str(published.by_cells[cells]),
        [{"cells": cells, **params}],
        value,
        source=published.source,
    )


def _several(figures: Row) -> int:
    return int(figures["tileable"] - figures["uniquely_tileable"])


def _not_tileable(figures: Row) -> int:
    return int(figures["polyominoes"] - figures["tileable"])


LISTING = [
    _claim("free polyominoes", known.FREE, "polyominoes", 14),
    _claim("colour-balanced", known.COLOUR_BALANCED, "colour_balanced", 14),
    _claim("tileable", known.TILEABLE, "tileable", 14),
    _claim("one tiling", known.UNIQUELY_TILEABLE, "uniquely_tileable", 14),
    _claim("several tilings", known.SEVERAL_TILINGS, _several, 14),
    _claim("no tiling", known.NOT_TILEABLE, _not_tileable, 14),
    _claim("one-sided polyominoes", known.ONE_SIDED, "polyominoes", 14, symmetry="one_sided"),
    _claim("fixed polyominoes", known.FIXED, "polyominoes", 14, symmetry="fixed"),
    _claim("their tilings", known.FIXED_TOTAL_TILINGS, "total_tilings", 14, symmetry="fixed"),
]

CENSUS = [
    _claim("tileable", known.TILEABLE, "tileable", 20, tests="tileable"),
    _claim("one tiling", known.UNIQUELY_TILEABLE, "uniquely_tileable", 18),
    _claim("several tilings", known.SEVERAL_TILINGS, _several, 18),
]
