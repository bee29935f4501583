"""The columns of the `shapes` job for one board of any size, from its lines joined by `/`."""

import re

from dominosweep.jobs.tiling.single.board import Board, Cells, around, extent, is_dark, pieces_of
from dominosweep.jobs.tiling.single.one_board import count_tilings
from dominosweep.pipeline.errors import BadInput

_EXAMPLE = "Write O for a cell and . for none, with / between lines, as in OOO/O.O/OOO"


def lines_of(text: str) -> list[str]:
    """The lines of a grid in `O` and `.`. It may have spaces and line breaks, or be in 1 and 0.

    >>> lines_of("1 1 / 1 0")
    ['OO', 'O.']
    """
    lines = ["".join(line.split()) for line in re.split(r"\s*[/\n]\s*", text.strip())]
    marks = set("".join(lines))
    if not marks:
        raise BadInput(f"it is blank. {_EXAMPLE}")
    if not (marks <= set("Oo.") or marks <= set("10")):
        odd = min(marks - set("Oo.10") or marks - set("Oo."))
        raise BadInput(f"it has the mark {odd!r}. {_EXAMPLE}")
    if len(set(map(len, lines))) > 1:
        raise BadInput(f"its lines differ in length. {_EXAMPLE}")
    return [line.translate(str.maketrans("o10", "OO.")) for line in lines]


def board_of(lines: list[str]) -> Board:
    """The board that `lines_of` has read."""
    cells = ((r, c) for r, line in enumerate(lines) for c, mark in enumerate(line) if mark == "O")
    return Board(len(lines), len(lines[0]), frozenset(cells))


def describe(board: Board) -> dict[str, int]:
    """What `written_boards.describe_boards` finds for a board that fits a mask."""
    tilings, cells = count_tilings(board), board.cells
    degrees, pieces = [len(around(cell, cells)) for cell in cells], pieces_of(cells)
    margin = ((r, c) for r in range(-1, board.rows + 1) for c in range(-1, board.cols + 1))
    return {
        "cells": len(cells),
        "imbalance": _imbalance(cells),
        "components": len(pieces),
        "leaves": degrees.count(1),
        "components_balanced": not any(map(_imbalance, pieces)),
        "tilings": tilings,
        "holes": len(pieces_of(frozenset(margin) - cells)) - 1,
        "perimeter": 4 * len(cells) - sum(degrees),
        "symmetries": _symmetries(cells),
    }


def _imbalance(cells: Cells) -> int:
    return 2 * sum(map(is_dark, cells)) - len(cells)


def _symmetries(cells: Cells) -> int:
    """Turn the shape four times in its smallest frame, and compare it and its mirror image."""
    if not cells:
        return 8
    top, left = map(min, zip(*cells, strict=True))
    shape = turned = frozenset((row - top, col - left) for row, col in cells)
    count = 0
    for _ in range(4):
        rows, _ = extent(turned)
        turned = frozenset((col, rows - 1 - row) for row, col in turned)
        count += (turned == shape) + ({(col, row) for row, col in turned} == shape)
    return count
