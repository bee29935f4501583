"""Redelmeier's search for the polyominoes of one size, with their tilings.

The tree is described in `prefixes`. Only the representatives that `orientation` defines are
reported. Each has a *class*: 0 if its colours are out of balance, and otherwise 1 more than its
number of tilings.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import lowest, popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.polyominoes.kernels.last_cells import QUEUE_LANES, SIDES, judge
from dominosweep.jobs.polyominoes.kernels.orientation import (
    STRIDE,
    TOP,
    Masks,
    Places,
    signed,
    stabiliser,
)
from dominosweep.jobs.polyominoes.kernels.prefixes import (
    PLACES,
    QUEUE,
    ROOT,
    Flags,
    Numbers,
    seen_at_start,
)

_SIDES = np.array(SIDES)
_NODES_IN_CALL = 1 << 22  # About half a second.

# Numba tests every signed index for being negative, so the inner loops make theirs unsigned.
_index = np.uint64

# What is kept about the shape so far, for each number of cells.
_NEXT, _STOP, _QUEUED, _LEFT, _RIGHT, _BOTTOM, _SUM_X, _SUM_Y, _SUM_XY, _IMBALANCE = range(10)


class Found(NamedTuple):
    """Representatives, in the order of the search."""

    places: Places
    classes: NDArray[np.int32]
    stabilisers: Flags


def search(
    cells: int, depth: int, starts: Numbers, weights: Numbers, least: int, capacity: int
) -> Iterator[tuple[Numbers, Found]]:
    """Search below each of the prefixes `starts`, of `depth` cells, yielding every second or so.

    With a `capacity`, each batch has up to so many shapes of class `least` or more, in arrays that
    the next batch reuses. With none it has only counts by class, where a shape counts as
    `weights[its stabiliser]`. Any `least` above 0 leaves the counts incomplete.
    """
    rows = capacity + QUEUE * QUEUE // 2 if capacity else 0  # A node's shapes come together.
    found = Found(np.empty((rows, cells), np.uint16), *(np.empty(rows, t) for t in ("i4", "u1")))
    classes = (1 << (cells // 2)) + 2  # In reading order, each domino has at most two choices.
    if cells == 1:
        alone = Found(np.array([[ROOT]], "u2"), np.zeros(1, "i4"), np.array([255], "u1"))
        yield np.array([weights[255], 0]), alone
        return
    position = np.array([-1, -1])  # The prefix, and the number of cells placed.
    state: tuple[Any, ...] = (
        np.zeros((cells, 16), np.int64),
        np.full(QUEUE, ROOT, np.uint16),
        seen_at_start(),
        np.zeros(PLACES, np.uint32),
        np.zeros(cells, np.uint16),
        *np.zeros((3, cells), np.uint32),
        np.zeros(QUEUE, np.uint32),
        np.zeros(1 << depth, np.uint8),
    )
    while position[0] < len(starts):
        counts = np.zeros(classes, np.int64)
        size = _search(depth, starts, position, weights, least, capacity, counts, *found, *state)
        yield counts, Found._make(each[:size] for each in found)


@kernel
def _tile_subsets(earlier: Masks, later_cells: int, table: Flags) -> None:
    """The tilings of every subset of the prefix. Its 14 cells or fewer have at most 2^7."""
    table[0] = 1
    for subset in range(1, len(table)):
        last = lowest(_index(subset))
        rest, ways = subset & (subset - 1), 0
        partners = (earlier[_index(last + later_cells)] >> later_cells) & rest
        while partners:
            ways += table[_index(rest ^ (partners & -partners))]
            partners &= partners - 1
        table[_index(subset)] = ways


@kernel
def _count_tilings(earlier: Masks, later_cells: int, table: Flags, pending: Masks) -> int:
    """Backtrack over the last uncovered cell's partners, until only the prefix's cells are left."""
    uncovered, waiting, tilings = (1 << len(earlier)) - 1, 0, 0
    while True:
        while uncovered & ((1 << later_cells) - 1):
            partners = earlier[_index(lowest(_index(uncovered)))] & uncovered
            if not partners:
                break
            uncovered &= uncovered - 1
            while partners & (partners - 1):
                pending[_index(waiting)] = uncovered ^ (partners & -partners)
                waiting += 1
                partners &= partners - 1
            uncovered ^= partners
        else:
            tilings += table[_index(uncovered >> later_cells)]
        if not waiting:
            return tilings
        waiting -= 1
        uncovered = signed(pending[_index(waiting)])


@kernel
def _search(
    prefix_cells: int,
    starts: Numbers,
    position: Numbers,
    weights: Numbers,
    least: int,
    capacity: int,
    counts: Numbers,
    found_places: Places,
    found_classes: NDArray[np.int32],
    found_stabilisers: Flags,
    levels: Numbers,
    queue: Places,
    seen: Flags,
    bit_at: Masks,
    places: Places,
    earlier: Masks,
    own: Masks,
    other: Masks,
    pending: Masks,
    table: Flags,
) -> int:
    """Go on from `position`, and return how many shapes were written.

    In a mask of cells, the last one placed is bit 0. `earlier[b]` masks the neighbours of the cell
    with bit b that were placed before it.
    """
    cells = len(places)
    later_cells = cells - prefix_cells
    item, depth, size = position[0], position[1], 0
    unbalanced, lists_all = 0, -1 if capacity and least == 0 else 0
    for _ in range(_NODES_IN_CALL):
        if depth < 0:
            item += 1
            if item == len(starts):
                break
            depth, table[0] = 0, 1
            levels[0, _NEXT], levels[0, _STOP], levels[0, _QUEUED] = 0, 1, 1
            levels[0, _LEFT] = STRIDE
        at = _index(depth)
        first, end = levels[at, _NEXT], levels[at, _QUEUED]
        if first < levels[at, _STOP] and depth < cells - 2:
            # Place one cell, and go down a level.
            cell, below = signed(queue[_index(first)]), _index(depth + 1)
            levels[at, _NEXT] = first + 1
            places[at], bit_at[cell] = cell, 1 << (cells - 1 - depth)
            touching = 0
            for neighbour in (cell + 1, cell + STRIDE, cell - 1, cell - STRIDE):
                touching |= bit_at[_index(neighbour)]
                queue[_index(end)] = neighbour
                end += 1 - seen[_index(neighbour)]
                seen[_index(neighbour)] = 1
            earlier[_index(cells - 1 - depth)] = touching
            y, x = cell // STRIDE, cell % STRIDE
            levels[below, _LEFT] = min(levels[at, _LEFT], x)
            levels[below, _RIGHT] = max(levels[at, _RIGHT], x)
            levels[below, _BOTTOM] = max(levels[at, _BOTTOM], y)
            levels[below, _SUM_X] = levels[at, _SUM_X] + x
            levels[below, _SUM_Y] = levels[at, _SUM_Y] + y
            levels[below, _SUM_XY] = levels[at, _SUM_XY] + x * y
            levels[below, _IMBALANCE] = levels[at, _IMBALANCE] + 2 * ((x + y) & 1) - 1
            depth += 1
            first, stop = first + 1, end
            if depth < prefix_cells:  # The prefix leaves one choice.
                first += lowest(_index(starts[item] >> first))
                stop = first + 1
            elif depth == prefix_cells:
                _tile_subsets(earlier, later_cells, table)
            # Skip a shape that can no longer be as high as wide, or balanced if that is needed.
            extra_width = levels[below, _RIGHT] - levels[below, _LEFT] - levels[below, _BOTTOM]
            excess = max(extra_width + TOP, abs(levels[below, _IMBALANCE]) if least > 0 else 0)
            levels[below, _NEXT], levels[below, _QUEUED] = first, end
            levels[below, _STOP] = first if excess > cells - depth else stop
            continue

        # With two cells to go, try every pair. At any other level, this range is empty.
        index, queued, stop = first, first + 1, levels[at, _STOP]
        while index < stop:
            cell = signed(queue[_index(index)])
            y, x = cell // STRIDE, cell % STRIDE
            shape = (
                cells,
                min(levels[at, _LEFT], x),
                max(levels[at, _RIGHT], x),
                max(levels[at, _BOTTOM], y),
                levels[at, _SUM_X] + x,
                levels[at, _SUM_Y] + y,
                levels[at, _SUM_XY] + x * y,
                levels[at, _IMBALANCE] + 2 * ((x + y) & 1) - 1,
            )
            sure, tied, balanced = judge(queue, queued, cell, shape)
            # The cell's own neighbours come after the whole queue, which may take several turns.
            lanes, judged = (1 << QUEUE_LANES) - 1, queued
            if end - queued > QUEUE_LANES:
                queued += QUEUE_LANES
            else:
                lanes = (1 << (end - queued)) - 1
                for side in range(4):
                    lanes |= (seen[_index(cell + _SIDES[side])] ^ 1) << (QUEUE_LANES + side)
                index, queued = index + 1, index + 2
            # Most shapes need only be counted.
            singly = (tied | (sure & (balanced | lists_all))) & lanes
            unbalanced += popcount(_index(sure & lanes & ~singly))
            if not singly:
                continue

            places[at], bit_at[cell] = cell, 2
            earlier[1] = _touching(bit_at, cell)
            while singly:
                lane = lowest(_index(singly))
                singly &= singly - 1
                beside, from_queue = cell + _SIDES[lane & 3], queue[_index(judged + lane)]
                tip = places[_index(depth + 1)] = from_queue if lane < QUEUE_LANES else beside
                symmetries = stabiliser(places, own, other) if (tied >> lane) & 1 else 1
                if not symmetries:
                    continue
                its_class = 0
                if (balanced >> lane) & 1:
                    earlier[0] = _touching(bit_at, tip)
                    its_class = 1 + _count_tilings(earlier, later_cells, table, pending)
                counts[_index(its_class)] += weights[_index(symmetries)]
                if capacity and its_class >= least:
                    for number in range(cells):
                        found_places[_index(size), number] = places[number]
                    found_classes[size], found_stabilisers[size] = its_class, symmetries
                    size += 1
            bit_at[cell] = 0

        # Go up a level.
        depth -= 1
        if depth >= 0:
            bit_at[places[_index(depth)]] = 0
            for index in range(levels[_index(depth), _QUEUED], end):
                seen[queue[_index(index)]] = 0
        if size > capacity:
            break
    counts[0] += unbalanced * weights[1]
    position[0], position[1] = item, depth
    return size


@kernel
def _touching(bit_at: Masks, place: int) -> int:
    across = bit_at[_index(place - 1)] | bit_at[_index(place + 1)]
    return signed(across | bit_at[_index(place - STRIDE)] | bit_at[_index(place + STRIDE)])
