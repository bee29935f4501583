"""The tables that all blocks of a grid share.

A *block* is the masks that have the same high bits. Its `high` cells are fixed, and its low cells
run through every subset. The low cells that touch high ones are the *edge*. A piece of a subset is
*closed* if it has no cell on the edge, since then no high cell can change it.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.bitboard import (
    Grid,
    first_component,
    grid_of,
    imbalance,
    touching,
)

BLOCK_BITS = 18

Words = NDArray[np.uint32]
Masks = NDArray[np.uint64]

_FIRST = 128  # In a signature, the first edge cell of a balanced piece.


class Kinds(NamedTuple):
    """What decides the number of components.

    Subsets have the same *pattern* if they have the same edge cells, joined in the same way, and
    the same *kind* if they also have as many closed pieces.
    """

    of_subset: Words
    pattern: Words  # Of each kind.
    closed: NDArray[np.uint8]  # Of each kind.
    members: Masks  # For each pattern, a subset that has no closed piece.


class Candidates(NamedTuple):
    """The subsets with no closed piece out of balance, by imbalance and then by cells.

    No other subset is part of a board that passes the component test or has a tiling. Candidates
    are in one *class* if they have the same pattern, and the same imbalance in each open piece.
    """

    subsets: Words
    starts: NDArray[np.int64]  # Where each imbalance begins, from -bits.
    kinds: Words
    classes: Words
    class_starts: NDArray[np.int64]  # The first class of each imbalance.
    members: Masks  # One subset of each class.
    # The place of what is left when the lowest cell pairs rightwards, or downwards; one past the
    # end if it cannot. A *seed* lies in the last row's worth of cells, and points to itself.
    by_right: Words
    by_below: Words
    seeds: Words  # Their places.


class Buckets(NamedTuple):
    """Every subset, in buckets that each have one imbalance and one number of cells."""

    kinds: Words
    starts: NDArray[np.int64]
    cells: NDArray[np.int64]
    imbalance: NDArray[np.int64]
    are_candidates: NDArray[np.bool_]


class LowCells(NamedTuple):
    """All the tables."""

    bits: int
    cells: np.uint64  # The low cells, as a mask.
    kinds: Kinds
    candidates: Candidates
    buckets: Buckets


@lru_cache(maxsize=2)
def low_cells(rows: int, cols: int, bits: int) -> LowCells:
    """The tables for the lowest `bits` cells."""
    grid, bits = grid_of(rows, cols), min(bits, rows * cols)
    low = (1 << bits) - 1
    edge = int(touching(np.uint64((1 << rows * cols) - 1 - low), grid)) & low
    subsets = np.arange(1 << bits, dtype=np.uint32)
    closed, lopsided = np.zeros((2, subsets.size), np.uint8)
    signatures = np.zeros((subsets.size, edge.bit_count() // 4 * 4 + 4), np.uint8)
    _survey(grid, np.uint64(edge), closed, lopsided, signatures)

    pattern, members = _classify(*np.minimum(signatures, _FIRST // 2).view(np.uint32).T)
    kind, examples = _classify(pattern, closed)
    kinds = Kinds(kind, pattern[examples], closed[examples], members.astype(np.uint64))

    cells = np.bitwise_count(subsets).astype(np.int64)
    tilt = 2 * np.bitwise_count(subsets & grid.dark).astype(np.int64) - cells
    bucket, examples = _classify(lopsided, tilt + bits, cells)
    order = np.argsort(bucket.astype(np.uint16), kind="stable").astype(np.uint32)
    starts = np.searchsorted(bucket[order], np.arange(examples.size + 1))
    buckets = Buckets(kind[order], starts, cells[examples], tilt[examples], lopsided[examples] == 0)

    chosen = order[lopsided[order] == 0]
    classes, examples = _classify(tilt[chosen] + bits, *signatures[chosen].view(np.uint32).T)
    tilts = np.arange(-bits, bits + 2)
    candidates = Candidates(
        chosen,
        np.searchsorted(tilt[chosen], tilts),
        kind[chosen],
        classes,
        np.searchsorted(tilt[chosen[examples]], tilts),
        chosen[examples].astype(np.uint64),
        *_remainders(grid, bits, chosen),
    )
    return LowCells(bits, np.uint64(low), kinds, candidates, buckets)


def _classify(*keys: NDArray[Any]) -> tuple[Words, NDArray[np.intp]]:
    """Number the distinct combinations of keys in ascending order, and find the first of each."""
    numbers = np.zeros(keys[0].size, np.int64)
    for key in keys:
        combined = numbers * (int(key.max()) + 1) + key
        small = combined.astype(np.min_scalar_type(combined.max()))  # Small ones sort faster.
        _, firsts, numbers = np.unique(small, return_index=True, return_inverse=True)
    return numbers.astype(np.uint32), firsts


def _remainders(grid: Grid, bits: int, chosen: Words) -> tuple[Words, Words, Words]:
    subsets = chosen.astype(np.int64)
    place = np.full(1 << bits, subsets.size, np.uint32)
    place[subsets] = np.arange(subsets.size)
    lowest = subsets & -subsets
    by_right, by_below = (
        np.where(subsets & partner, place[subsets & ~(lowest | partner)], np.uint32(subsets.size))
        for partner in ((lowest & int(grid.has_right)) << 1, lowest << min(grid.cols, bits))
    )
    seeds = np.flatnonzero(subsets % (1 << max(bits - grid.cols, 0)) == 0)
    by_right[seeds], by_below[seeds] = seeds, subsets.size
    return by_right, by_below, seeds.astype(np.uint32)


@kernel
def _survey(
    grid: Grid,
    edge: np.uint64,
    closed: NDArray[np.uint8],
    lopsided: NDArray[np.uint8],
    signatures: NDArray[np.uint8],
) -> None:
    """Count each subset's closed pieces, see if one is out of balance, and describe the rest.

    The signature has a byte for each edge cell: 0 if it is absent; for the first edge cell of a
    piece, `_FIRST` plus the piece's imbalance; for the others, 1 plus the place of that first cell.
    """
    for subset in range(closed.size):
        rest = np.uint64(subset)
        while rest:
            piece = first_component(rest, grid)
            rest ^= piece
            cells, first = piece & edge, -1
            if not cells:
                closed[subset] += 1
                lopsided[subset] |= imbalance(piece, grid) != 0
            while cells:
                cell = cells & (ZERO - cells)
                cells ^= cell
                place = popcount(edge & (cell - ONE))
                if first < 0:
                    first = place
                    signatures[subset, place] = _FIRST + imbalance(piece, grid)
                else:
                    signatures[subset, place] = 1 + first
