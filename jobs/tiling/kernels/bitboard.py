"""Kernels for one board of up to 64 cells, held in a uint64 mask."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, popcount
from dominosweep.jobs.common.kernels.jit import kernel


class Grid(NamedTuple):
    """The frame that masks live in."""

    rows: int
    cols: int
    dark: np.uint64
    has_right: np.uint64  # The cells that are not in the last column.


def grid_of(rows: int, cols: int) -> Grid:
    """The frame of rows x cols cells."""
    if rows == 1:
        # One row and one column have the same masks, colours and neighbours; narrow is faster.
        rows, cols = cols, 1
    cells = range(rows * cols)
    dark = sum(1 << cell for cell in cells if sum(divmod(cell, cols)) % 2 == 0)
    has_right = sum(1 << cell for cell in cells if cell % cols < cols - 1)
    return Grid(rows, cols, np.uint64(dark), np.uint64(has_right))


@kernel
def imbalance(mask: np.uint64, grid: Grid) -> int:
    """Dark cells minus light cells."""
    return popcount(mask & grid.dark) - popcount(mask & ~grid.dark)


@kernel
def touching(mask: np.uint64, grid: Grid) -> np.uint64:
    """The positions that share an edge with a cell of `mask`; some may lie below the grid."""
    cols = np.uint64(grid.cols)
    sideways = (mask & grid.has_right) << ONE | (mask >> ONE) & grid.has_right
    return sideways | mask << cols | mask >> cols


@kernel
def first_component(mask: np.uint64, grid: Grid) -> np.uint64:
    """The connected piece that holds the lowest cell of a mask that is not empty."""
    piece = mask & (ZERO - mask)
    while True:
        grown = piece | touching(piece, grid) & mask
        if grown == piece:
            return piece
        piece = grown


@kernel
def count_components(mask: np.uint64, grid: Grid) -> int:
    """How many connected pieces there are."""
    pieces = 0
    while mask:
        mask ^= first_component(mask, grid)
        pieces += 1
    return pieces


@kernel
def passes_component_test(mask: np.uint64, grid: Grid) -> bool:
    """Whether each piece has as many dark cells as light."""
    while mask:
        piece = first_component(mask, grid)
        if imbalance(piece, grid):
            return False
        mask ^= piece
    return True


@kernel
def count_leaves(mask: np.uint64, grid: Grid) -> int:
    """How many cells have exactly one neighbour."""
    cols = np.uint64(grid.cols)
    left, right = (mask & grid.has_right) << ONE, (mask >> ONE) & grid.has_right
    up, down = mask << cols, mask >> cols
    odd = left ^ right ^ up ^ down
    three = left & right | up & down  # Among odd counts, only three includes an opposite pair.
    return popcount(mask & odd & ~three)


@kernel
def fill_cells(masks: NDArray[np.uint64], grid: Grid, out: NDArray[np.int32]) -> None:
    """The number of cells of each board."""
    for index in range(masks.size):
        out[index] = popcount(masks[index])


@kernel
def fill_imbalance(masks: NDArray[np.uint64], grid: Grid, out: NDArray[np.int32]) -> None:
    """The imbalance of each board."""
    for index in range(masks.size):
        out[index] = imbalance(masks[index], grid)


@kernel
def fill_leaves(masks: NDArray[np.uint64], grid: Grid, out: NDArray[np.int32]) -> None:
    """The number of leaves of each board."""
    for index in range(masks.size):
        out[index] = count_leaves(masks[index], grid)


@kernel
def _transposed(mask: np.uint64, grid: Grid) -> np.uint64:
    turned = ZERO
    for row in range(grid.rows):
        for col in range(grid.cols):
            present = mask >> np.uint64(row * grid.cols + col) & ONE
            turned |= present << np.uint64(col * grid.rows + row)
    return turned


def tiling_scratch(grid: Grid) -> NDArray[np.int64]:
    """Working memory for `count_tilings`, which can be used again from call to call."""
    return np.zeros((4, 1 << min(grid.rows, grid.cols)), np.int64)


@kernel
def count_tilings(mask: np.uint64, grid: Grid, scratch: NDArray[np.int64]) -> int:
    """The number of tilings, by the broken-profile dynamic program along the long side.

    Before each cell, `ways[now, profile]` counts the ways to cover all earlier cells so that,
    of the next `width`, exactly those in `profile` are covered too. `live` lists the profiles
    with a count, and every count is set back to zero as it is read.
    """
    width = min(grid.rows, grid.cols)
    if width < grid.cols:
        mask = _transposed(mask, grid)
    ways, live = scratch[:2], scratch[2:]
    now, alive, col = 0, 1, 0
    ways[0, 0], live[0, 0] = 1, 0
    while mask and alive:
        right = col + 1 < width and mask & np.uint64(2) != 0
        down = mask >> np.uint64(width) & ONE != 0
        then, born = 1 - now, 0
        for entry in range(alive):
            profile = live[now, entry]
            count, ways[now, profile] = ways[now, profile], 0
            bare = mask & ONE != 0 and profile & 1 == 0
            for allowed, covered in (
                (not bare, 0),
                (bare and right and profile & 2 == 0, 2),
                (bare and down, 1 << width),
            ):
                if allowed:
                    successor = (profile | covered) >> 1
                    if ways[then, successor] == 0:
                        live[then, born] = successor
                        born += 1
                    ways[then, successor] += count
        now, alive = then, born
        mask >>= ONE
        col = col + 1 if col + 1 < width else 0
    total, ways[now, 0] = ways[now, 0], 0
    return int(total)
