"""The shared-work kernels: all boards of a block at once, from the tables of `low_cells`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ZERO
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.bitboard import (
    Grid,
    count_components,
    count_tilings,
    first_component,
    imbalance,
    passes_component_test,
    tiling_scratch,
    touching,
)
from dominosweep.jobs.tiling.kernels.low_cells import Candidates, Kinds, LowCells, Words


class High(NamedTuple):
    """A block's high cells, with the pieces that touch no low cell set apart."""

    open: np.uint64
    closed: np.uint64
    closed_pieces: int
    lopsided: bool  # A closed piece is out of balance, so no board passes the component test.


class Work(NamedTuple):
    """Working memory, used again from block to block."""

    by_pattern: NDArray[np.uint8]
    components: NDArray[np.uint8]  # By kind.
    balanced: NDArray[np.bool_]  # By class.
    tilings: Words  # By candidate, and a last one that stays 0.
    scratch: NDArray[np.int64]


def work_for(grid: Grid, low: LowCells) -> Work:
    """Fresh working memory."""
    return Work(
        np.empty(low.kinds.members.size, np.uint8),
        np.empty(low.kinds.pattern.size, np.uint8),
        np.empty(low.candidates.members.size, np.bool_),
        np.zeros(low.candidates.subsets.size + 1, np.uint32),
        tiling_scratch(grid),
    )


@kernel
def split_high(high: np.uint64, low_cells: np.uint64, grid: Grid) -> High:
    """Find the closed pieces."""
    edge, rest = touching(low_cells, grid), high
    closed, pieces, lopsided = ZERO, 0, False
    while rest:
        piece = first_component(rest, grid)
        rest ^= piece
        if not piece & edge:
            closed |= piece
            pieces += 1
            lopsided |= imbalance(piece, grid) != 0
    return High(high ^ closed, closed, pieces, lopsided)


@kernel
def solve_kinds(high: High, grid: Grid, kinds: Kinds, work: Work) -> None:
    """Set `work.components`. One member of each pattern is flooded."""
    by_pattern, components = work.by_pattern, work.components
    members, patterns, closed = kinds.members, kinds.pattern, kinds.closed
    for pattern in range(by_pattern.size):
        pieces = count_components(high.open | members[pattern], grid)
        by_pattern[pattern] = pieces + high.closed_pieces
    for kind in range(components.size):
        components[kind] = by_pattern[patterns[kind]] + closed[kind]


@kernel
def solve_candidates(
    high: High, grid: Grid, bits: int, candidates: Candidates, work: Work
) -> tuple[int, int]:
    """Set `work.balanced` and `work.tilings` for the candidates that balance the high cells.

    Returns their range. The seeds are counted directly. In any other, the lowest cell pairs with
    the cell to its right or the one below, and what is left has the same imbalance and fewer cells,
    so it came earlier. 32 bits are enough: by Bregman's bound, 50 cells have at most
    24^(25/4) < 2^29 tilings.
    """
    index = bits - imbalance(high.open, grid)
    if high.lopsided or not 0 <= index <= 2 * bits:
        return 0, 0
    for each in range(candidates.class_starts[index], candidates.class_starts[index + 1]):
        work.balanced[each] = passes_component_test(high.open | candidates.members[each], grid)
    start, stop = candidates.starts[index], candidates.starts[index + 1]
    tilings, by_right, by_below = work.tilings, candidates.by_right, candidates.by_below
    for seed in candidates.seeds:
        if start <= seed < stop:
            board = high.open | high.closed | np.uint64(candidates.subsets[seed])
            tilings[seed] = count_tilings(board, grid, work.scratch)
    for place in range(np.uint64(start), np.uint64(stop)):
        tilings[place] = tilings[by_right[place]] + tilings[by_below[place]]
    return start, stop


@kernel
def fill_components(
    first: int, grid: Grid, low: LowCells, work: Work, out: NDArray[np.uint8]
) -> None:
    """Set `out[b, m]` to the number of components of subset m in the b-th block from `first`."""
    components, kinds = work.components, low.kinds.of_subset
    for block in range(len(out)):
        high = split_high(np.uint64(first + block << low.bits), low.cells, grid)
        solve_kinds(high, grid, low.kinds, work)
        row = out[block]
        for subset in range(row.size):
            row[subset] = components[kinds[subset]]


@kernel
def fill_connected(
    first: int, grid: Grid, low: LowCells, work: Work, out: NDArray[np.bool_]
) -> None:
    """Likewise whether it is connected. With a closed high piece, only the empty subset can be."""
    components, kinds = work.components, low.kinds.of_subset
    for block in range(len(out)):
        high = split_high(np.uint64(first + block << low.bits), low.cells, grid)
        solve_kinds(high, grid, low.kinds, work)
        row = out[block]
        row[:] = False
        for subset in range(1 if high.closed_pieces else row.size):
            row[subset] = components[kinds[subset]] == 1


@kernel
def fill_tilings(
    first: int,
    grid: Grid,
    low: LowCells,
    work: Work,
    tilings: Words,
    balanced: NDArray[np.bool_],
    spans: NDArray[np.int64],
) -> None:
    """Likewise the tilings and the component test.

    Those arrays are zero but for the candidates in `spans`, which says what the last call set.
    """
    subsets, classes = low.candidates.subsets, low.candidates.classes
    by_place, by_class = work.tilings, work.balanced
    for block in range(len(tilings)):
        high = split_high(np.uint64(first + block << low.bits), low.cells, grid)
        for subset in subsets[spans[block, 0] : spans[block, 1]]:
            tilings[block, subset] = balanced[block, subset] = False
        start, stop = solve_candidates(high, grid, low.bits, low.candidates, work)
        spans[block, 0], spans[block, 1] = start, stop
        for place in range(np.uint64(start), np.uint64(stop)):
            tilings[block, subsets[place]] = by_place[place]
            balanced[block, subsets[place]] = by_class[classes[place]]
