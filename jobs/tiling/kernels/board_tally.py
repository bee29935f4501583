"""The tally of the `boards` job for whole blocks. Every board is counted, with no column built."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.bitboard import Grid, grid_of, imbalance
from dominosweep.jobs.tiling.kernels.blocks import (
    Work,
    solve_candidates,
    solve_kinds,
    split_high,
    work_for,
)
from dominosweep.jobs.tiling.kernels.lanes import LANES, sum_rows
from dominosweep.jobs.tiling.kernels.low_cells import BLOCK_BITS, Candidates, LowCells, low_cells

# A board's key: three flags, then the tilings, then the cells.
_CONNECTED, _COMPONENTS_BALANCED, _COLOUR_BALANCED = 1, 2, 4
_TILINGS, _CELLS = 3, 32

_COUNTERS = 1 << _TILINGS + 8  # For each number of cells. Larger keys are rare, and are listed.
_FLOODS_AT_ONCE = 1 << 20


def board_tally(
    rows: int, cols: int, blocks: range, bits: int = BLOCK_BITS
) -> Iterator[dict[str, NDArray[Any]]]:
    """How many boards have each number of cells and tilings, and flags. Groups may repeat."""
    grid, low = grid_of(rows, cols), low_cells(rows, cols, bits)
    work = work_for(grid, low)
    counts = np.zeros((rows * cols + 1, _COUNTERS), np.int64)
    listed = np.empty(2 * LANES * np.diff(low.candidates.starts).max(), np.int64)
    step = min(max(_FLOODS_AT_ONCE // low.kinds.members.size, LANES), 1024)
    first = blocks.start
    while first < blocks.stop:
        stop = min(first + step, blocks.stop)
        first, used = _count_blocks(first, stop, grid, low, work, counts, listed)
        cells, rest = common = np.divmod(np.flatnonzero(counts != 0), _COUNTERS)
        yield _groups(cells << _CELLS | rest, counts[common])
        yield _groups(*np.unique_counts(listed[:used]))
        counts[common] = 0


def _groups(keys: NDArray[np.int64], counts: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    tilings = keys % (1 << _CELLS) >> _TILINGS
    return {
        "cells": keys >> _CELLS,
        "tilings": tilings,
        "colour_balanced": keys & _COLOUR_BALANCED != 0,
        "components_balanced": keys & _COMPONENTS_BALANCED != 0,
        "connected": keys & _CONNECTED != 0,
        "tileable": tilings > 0,
        "uniquely_tileable": tilings == 1,
        "count": counts,
        # Fits 64 bits: at most 2^28 boards, with under 2^29 tilings each.
        "sum_tilings": counts * tilings,
    }


@kernel
def _count_blocks(
    first: int,
    stop: int,
    grid: Grid,
    low: LowCells,
    work: Work,
    counts: NDArray[np.int64],
    listed: NDArray[np.int64],
) -> tuple[int, int]:
    """Count blocks until `listed` is half full; return the next block, and the keys listed.

    Candidates that balance their block get a key one by one. Any other board has no tiling and
    fails the component test, so within a bucket only its being connected is left to count.
    For that the blocks lie side by side in lanes, and one vector addition counts a subset in each.
    """
    buckets, candidates = low.buckets, low.candidates
    connected = np.zeros((work.components.size, LANES), np.uint8)
    cells, tilts, solved, sums = np.empty((4, LANES), np.int64)
    partial = np.empty(LANES, np.uint8)
    used = 0
    while first < stop and used <= listed.size // 2:
        lanes = min(LANES, stop - first)
        for lane in range(lanes):
            mask = np.uint64(first + lane << low.bits)
            high = split_high(mask, low.cells, grid)
            solve_kinds(high, grid, low.kinds, work)
            for kind in range(len(connected)):
                connected[kind, lane] = work.components[kind] == 1
            start, end = solve_candidates(high, grid, low.bits, candidates, work)
            cells[lane], tilts[lane] = popcount(mask), imbalance(mask, grid)
            solved[lane] = start < end
            used += _count_candidates(
                start, end, cells[lane], candidates, work, counts, listed[used:]
            )
        for bucket in range(buckets.cells.size):
            kinds = buckets.kinds[buckets.starts[bucket] : buckets.starts[bucket + 1]]
            sums[:] = 0
            for chunk in range(0, kinds.size, 255):  # So that no byte carries.
                sum_rows(connected, kinds[chunk : chunk + 255], partial)
                for lane in range(LANES):
                    sums[lane] += partial[lane]
            for lane in range(lanes):
                balanced = tilts[lane] + buckets.imbalance[bucket] == 0
                if not (balanced and solved[lane] and buckets.are_candidates[bucket]):
                    total, key = cells[lane] + buckets.cells[bucket], balanced * _COLOUR_BALANCED
                    counts[total, key | _CONNECTED] += sums[lane]
                    counts[total, key] += kinds.size - sums[lane]
        first += lanes
    return first, used


@kernel
def _count_candidates(
    start: int,
    stop: int,
    high_cells: int,
    candidates: Candidates,
    work: Work,
    counts: NDArray[np.int64],
    listed: NDArray[np.int64],
) -> int:
    """Count each under its key, or list the key; return how many are listed."""
    # Taking an array out of a tuple inside the loop would count references there.
    subsets, classes, kinds = candidates.subsets, candidates.classes, candidates.kinds
    tilings, balanced, components = work.tilings, work.balanced, work.components
    # Two passes, since no load can overtake a store whose address is not yet known.
    keys = listed.view(np.uint64)
    for index in range(np.uint64(stop - start)):
        place = np.uint64(start) + index
        keys[index] = (
            high_cells + popcount(np.uint64(subsets[place])) << _CELLS
            | np.int64(tilings[place]) << _TILINGS
            | _COLOUR_BALANCED
            | balanced[classes[place]] * _COMPONENTS_BALANCED
            | (components[kinds[place]] == 1) * _CONNECTED
        )
    used = 0
    for key in keys[: stop - start]:
        if np.uint32(key) < _COUNTERS:
            counts[key >> np.uint64(_CELLS), np.uint32(key)] += 1
        else:
            keys[used] = key
            used += 1
    return used
