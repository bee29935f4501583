"""The columns of the `boards` job, each worked out only when, and where, it is asked for."""

from __future__ import annotations  # Or each batch would evaluate those of its closures.

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.tiling.kernels.bitboard import (
    Grid,
    fill_cells,
    fill_imbalance,
    fill_leaves,
    grid_of,
)
from dominosweep.jobs.tiling.kernels.blocks import (
    fill_components,
    fill_connected,
    fill_tilings,
    work_for,
)
from dominosweep.jobs.tiling.kernels.low_cells import BLOCK_BITS, low_cells

Picked = slice | NDArray[np.intp]
Lazy = Callable[[Picked], NDArray[Any]]
"""A column, as a function from places in its batch to the values there."""

_BLOCKS_AT_ONCE = 4


def board_columns(
    rows: int, cols: int, start: int, stop: int, bits: int = BLOCK_BITS
) -> Iterator[dict[str, Lazy]]:
    """The columns for the masks in `range(start, stop)`. A batch is valid until the next."""
    grid, low = grid_of(rows, cols), low_cells(rows, cols, bits)
    work, size = work_for(grid, low), 1 << low.bits
    shape = (min(_BLOCKS_AT_ONCE, (stop - 1) // size - start // size + 1), size)
    pieces, counts = np.empty(shape, np.uint8), np.zeros(shape, np.uint32)
    whole, flags = np.zeros((2, *shape), np.bool_)
    spans = np.zeros((shape[0], 2), np.int64)

    def batch(first: int, end: int) -> dict[str, Lazy]:
        block, skipped = divmod(first, size)
        blocks, wanted = (end - 1) // size - block + 1, slice(skipped, skipped + end - first)

        every_mask = cache(lambda: np.arange(first, end, dtype=np.uint64))

        def masks(picked: Picked) -> NDArray[np.uint64]:
            if isinstance(picked, slice):
                return every_mask()[picked]
            return (picked + first).astype(np.uint64)

        @cache
        def components() -> NDArray[np.uint8]:
            fill_components(block, grid, low, work, pieces[:blocks])
            return pieces.ravel()[wanted]

        @cache
        def connected() -> NDArray[np.bool_]:
            fill_connected(block, grid, low, work, whole[:blocks])
            return whole.ravel()[wanted]

        @cache
        def solved() -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
            fill_tilings(block, grid, low, work, counts[:blocks], flags[:blocks], spans)
            return counts.ravel()[wanted], flags.ravel()[wanted]

        return lazy_columns(
            grid,
            masks,
            components=lambda picked: components()[picked],
            tilings=lambda picked: solved()[0][picked],
            components_balanced=lambda picked: solved()[1][picked],
        ) | {"connected": lambda picked: connected()[picked]}

    for first in range(start - start % size, stop, pieces.size):
        yield batch(max(first, start), min(first + pieces.size, stop))


def lazy_columns(
    grid: Grid, masks: Lazy, *, components: Lazy, tilings: Lazy, components_balanced: Lazy
) -> dict[str, Lazy]:
    """All the columns, from the four that decide the rest."""

    def counted(fill: Callable[..., None]) -> Lazy:
        def column(picked: Picked) -> NDArray[np.int32]:
            some = masks(picked)
            out = np.empty(some.size, np.int32)
            fill(some, grid, out)
            return out

        return column

    return {
        "mask": masks,
        "cells": counted(fill_cells),
        "imbalance": counted(fill_imbalance),
        "components": components,
        "leaves": counted(fill_leaves),
        "tilings": tilings,
        "colour_balanced": lambda picked: counted(fill_imbalance)(picked) == 0,
        "components_balanced": components_balanced,
        "connected": lambda picked: components(picked) == 1,
        "tileable": lambda picked: tilings(picked) > 0,
        "uniquely_tileable": lambda picked: tilings(picked) == 1,
    }
