"""Kernels on a graph of up to 64 vertices: a mask of those present, and each one's neighbours."""

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest, popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.bitboard import Grid, imbalance, passes_component_test

Masks = NDArray[np.uint64]
Work = NDArray[np.int64]


def grid_neighbours(rows: int, cols: int) -> Masks:
    """For each cell of a rectangle, the mask of the cells that share an edge with it."""
    places = [divmod(cell, cols) for cell in range(rows * cols)]
    masks = [
        sum(1 << other for other, (r, c) in enumerate(places) if abs(r - row) + abs(c - col) == 1)
        for row, col in places
    ]
    return np.array(masks, np.uint64)


@kernel
def _bit(vertex: int) -> np.uint64:
    return ONE << np.uint64(vertex)


@kernel
def perfect_matching(mask: np.uint64, dark: np.uint64, neighbours: Masks, work: Work) -> bool:
    """Whether there is one, by augmenting paths. If so, `work[0]` holds each vertex's mate."""
    mate, parent, queue = work[0], work[1], work[2]
    free, roots = mask & ~dark, mask & dark
    while roots:
        queue[0] = root = lowest(roots)
        roots &= roots - ONE
        unseen, head, tail, end = mask & ~dark, 0, 1, -1
        while head < tail and end < 0:
            vertex = queue[head]
            head += 1
            fresh = neighbours[vertex] & unseen
            unseen ^= fresh
            if fresh & free:
                end = lowest(fresh & free)
                parent[end] = vertex
            while fresh and end < 0:
                other = lowest(fresh)
                fresh &= fresh - ONE
                parent[other], queue[tail] = vertex, mate[other]
                tail += 1
        if end < 0:
            return False
        free ^= _bit(end)
        while end >= 0:
            vertex = parent[end]
            mate[end] = vertex
            mate[vertex], end = end, -1 if vertex == root else mate[vertex]
    return bool(free == 0)


@kernel
def force_leaves(masks: Masks, neighbours: Masks, finished: NDArray[np.bool_]) -> None:
    """For each graph, whether pairing a leaf with its neighbour, again and again, uses it up."""
    for index in range(masks.size):
        rest = candidates = masks[index]
        while candidates:
            vertex = lowest(candidates)
            candidates &= candidates - ONE
            others = neighbours[vertex] & rest
            if popcount(others) == 1:
                rest ^= _bit(vertex) | others
                candidates = (candidates | neighbours[lowest(others)]) & rest
        finished[index] = rest == 0


@kernel
def judge_moves(masks: Masks, grid: Grid, neighbours: Masks, out: NDArray[np.int32]) -> None:
    """Count each tileable board's legal, fatal and forced moves, and the fatal ones each test sees.

    Fix one tiling, and lead from each dark cell to the mates of its neighbours. A domino is in
    some tiling exactly if it lies on a cycle there, and a dark cell with one such domino forces it.
    """
    work, reach = np.empty((3, 64), np.int64), np.empty(64, np.uint64)
    darks, mate = np.empty(64, np.int64), work[0]
    for index in range(masks.size):
        mask, count = masks[index], 0
        perfect_matching(mask, grid.dark, neighbours, work)
        rest = mask & grid.dark
        while rest:
            darks[count] = dark = lowest(rest)
            rest &= rest - ONE
            count += 1
            reach[dark], others = ZERO, neighbours[dark] & mask
            while others:
                reach[dark] |= _bit(mate[lowest(others)])
                others &= others - ONE
        for via in darks[:count]:
            for dark in darks[:count]:
                reach[dark] |= reach[via] if reach[dark] & _bit(via) else ZERO
        legal = fatal = forced = by_colour = by_components = 0
        for dark in darks[:count]:
            others, usable = neighbours[dark] & mask, 0
            while others:
                light = lowest(others)
                others &= others - ONE
                legal += 1
                if reach[mate[light]] & _bit(dark):
                    usable += 1
                    continue
                after = mask ^ _bit(dark) ^ _bit(light)
                fatal += 1
                by_colour += imbalance(after, grid) != 0
                by_components += not passes_component_test(after, grid)
            forced += usable == 1
        out[0, index], out[1, index], out[2, index] = legal, fatal, forced
        out[3, index], out[4, index] = by_colour, by_components
