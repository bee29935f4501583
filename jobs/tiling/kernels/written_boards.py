"""Kernels for boards that are written as text, each in a rectangle of its own."""

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest, popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels import bitboard, outline
from dominosweep.jobs.tiling.kernels.bitboard import Grid

FACTS = (
    "cells",
    "imbalance",
    "components",
    "leaves",
    "components_balanced",
    "tilings",
    "holes",
    "perimeter",
    "symmetries",
)
_CELL, _ABSENT, _NEW_LINE = b"O./"


@kernel
def describe_boards(
    text: NDArray[np.uint8], ends: NDArray[np.int64], with_outline: bool, facts: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Write the `FACTS` of board b, whose text ends at `ends[b]`, to `facts[:, b]`.

    Return which boards were done: the grids of `O` and `.` that have at most 64 positions.
    """
    done, scratch = np.zeros(ends.size, np.bool_), np.zeros((4, 1 << 8), np.int64)
    for board in range(ends.size):
        mask, rows, cols = _parse(text[ends[board - 1] if board else 0 : ends[board]])
        if not rows:
            continue
        grid, out = outline.compiled_grid(rows, cols), facts[:, board]
        out[0], out[1] = popcount(mask), bitboard.imbalance(mask, grid)
        out[2], out[3] = bitboard.count_components(mask, grid), bitboard.count_leaves(mask, grid)
        out[4] = out[1] == 0 and bitboard.passes_component_test(mask, grid)
        out[5] = bitboard.count_tilings(mask, grid, scratch) if out[4] else 0
        if with_outline:
            out[6], out[7] = outline.count_holes(mask, grid), outline.perimeter(mask, grid)
            out[8] = _shape_symmetries(mask, grid)
        done[board] = True
    return done


@kernel
def _parse(text: NDArray[np.uint8]) -> tuple[np.uint64, int, int]:
    """The mask, rows and columns of a grid; no rows if the text is anything else, or too large."""
    mask, positions, rows, cols = ZERO, 0, 0, 0
    for place in range(text.size + 1):
        if place == text.size or text[place] == _NEW_LINE:
            rows, cols = rows + 1, cols or positions
            if not cols or positions != rows * cols:
                return ZERO, 0, 0
        elif positions < 64 and (text[place] == _CELL or text[place] == _ABSENT):
            mask |= np.uint64(text[place] == _CELL) << np.uint64(positions)
            positions += 1
        else:
            return ZERO, 0, 0
    return mask, rows, cols


@kernel
def _shape_symmetries(mask: np.uint64, grid: Grid) -> int:
    """The symmetries of a shape are those of the smallest rectangle around it that fix it."""
    if not mask:
        return 8
    cols = np.uint64(grid.cols)
    line, used = (ONE << cols) - ONE, ZERO
    while not mask & line:
        mask >>= cols
    rest, height = mask, 0
    while rest:
        used, rest, height = used | (rest & line), rest >> cols, height + 1
    left, width, shape = np.uint64(lowest(used)), 0, ZERO
    while used >> left >> np.uint64(width):
        width += 1
    for row in range(height):
        shape |= ((mask >> np.uint64(row * grid.cols) & line) >> left) << np.uint64(row * width)
    return outline.count_symmetries(shape, outline.compiled_grid(height, width))
