"""A perfect matching of up to 64 cells, given as a mask and the neighbours of each."""

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, lowest
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.bitboard import Masks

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
    """Whether augmenting paths match every cell. If so, `work[0]` holds each cell's mate."""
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
