"""The top of Redelmeier's search tree, whose nodes are the items of the `polyominoes` job.

A shape grows from its first cell in reading order. Each cell placed adds its unseen neighbours to
a queue, and the next cell is any later one in that queue. So every fixed polyomino is one
increasing sequence of queue indices. A *prefix* is the start of such a sequence, as a bit mask.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.polyominoes.kernels.orientation import STRIDE, TOP

Numbers = NDArray[np.int64]
Flags = NDArray[np.uint8]

ROOT = TOP * STRIDE + STRIDE // 2
PLACES = 32 * STRIDE
QUEUE = 128
"""Room for a shape of up to 26 cells and all its neighbours, with a vector's length to spare."""


@lru_cache(maxsize=2)
def prefixes(depth: int) -> Numbers:
    """Every prefix of so many cells, in the order of the search. A process lists them once."""
    masks = np.zeros(0, np.int64)
    for _ in range(2):  # The first pass only counts them.
        scratch = np.zeros((3, QUEUE), np.int64)
        count = _list_prefixes(depth, masks, seen_at_start(), scratch[0], scratch[1], scratch[2])
        masks = masks if len(masks) else np.zeros(count, np.int64)
    return masks


def seen_at_start() -> Flags:
    """Flags for the places. Those before the first cell in reading order are never queued."""
    return (np.arange(PLACES) <= ROOT).astype(np.uint8)


@kernel
def _list_prefixes(
    cells: int, masks: Numbers, seen: Flags, queue: Numbers, tried: Numbers, queued: Numbers
) -> int:
    queue[0], queued[0] = ROOT, 1
    depth = count = 0
    while depth >= 0:
        if depth == cells:
            for level in range(cells if len(masks) else 0):
                masks[count] |= 1 << (tried[level] - 1)
            count += 1
        if depth == cells or tried[depth] == queued[depth]:
            for index in range(queued[depth - 1] if depth else 1, queued[depth]):
                seen[queue[index]] = 0
            depth -= 1
            continue
        cell, end = queue[tried[depth]], queued[depth]
        for neighbour in (cell + 1, cell + STRIDE, cell - 1, cell - STRIDE):
            queue[end] = neighbour
            end += 1 - seen[neighbour]
            seen[neighbour] = 1
        tried[depth] += 1
        depth += 1
        tried[depth], queued[depth] = tried[depth - 1], end
    return count
