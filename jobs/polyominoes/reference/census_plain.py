"""The counts of the polyomino census, by looking at every fixed polyomino."""

from functools import cache

from dominosweep.jobs.polyominoes.reference.plain import (
    Shape,
    box,
    count_tilings,
    fixed_polyominoes,
    images,
)

MAX_CELLS = 10


def _cases(shape: Shape) -> list[str]:
    """The symmetries of a shape. Of two cases that are a turn apart, only one is named."""
    height, width = box(shape)
    _, quarter_turned, half_turned, _, _, transposed, upside_down, _ = images(shape)
    centre = ("corner", "edge", "cell")[height % 2 + width % 2]
    holds = {
        f"mirror_{'through' if height % 2 else 'between'}_cells": shape == upside_down,
        "diagonal_mirror": shape == transposed,
        f"half_turn_about_{centre}": shape == half_turned and (height % 2, width % 2) != (0, 1),
        f"quarter_turn_about_{centre}": shape == quarter_turned,
    }
    return [case for case, is_symmetric in holds.items() if is_symmetric]


@cache
def _tileable(cells: int) -> list[tuple[int, int, list[str]]]:
    """The tilings, the shorter side and the symmetries of each tileable shape."""
    counted = ((count_tilings(shape), shape) for shape in fixed_polyominoes(cells))
    return [(tilings, min(box(shape)), _cases(shape)) for tilings, shape in counted if tilings]


def count(cells: int, test: str, case: str, width: int) -> int:
    """The fixed polyominoes that pass, and have the symmetry or, for `identity`, the width."""
    return sum(
        (shorter == width if case == "identity" else case in cases)
        for tilings, shorter, cases in _tileable(cells)
        if test == "tileable" or tilings == 1
    )
