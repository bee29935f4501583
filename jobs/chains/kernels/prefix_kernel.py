"""Listing a full set's canonical prefixes, of any depth. `lines/search.py` defines them.

A walk is packed in one word, a few bits to a value and its last value lowest. Every walk starts at
0, which takes no room, so a whole layout of double-6 fits.
"""

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest
from dominosweep.jobs.common.kernels.jit import kernel


def packed_walks(values: int, depth: int, most: int) -> NDArray[np.uint64] | None:
    """The prefixes of `depth` tiles in lexicographic order.

    None if there are over `most`, or they are too long for a word, and so number billions.
    """
    bits = (values - 1).bit_length()
    if depth * bits > 64:
        return None
    walks = np.empty(most + 1, np.uint64)
    found = _list_walks(values, depth, np.uint64(bits), walks)
    return walks[:found] if found <= most else None


def canonical_walks(values: int, depth: int, most: int) -> NDArray[np.uint8] | None:
    """`packed_walks`, with a row of values for each."""
    if (packed := packed_walks(values, depth, most)) is None:
        return None
    bits, walks = (values - 1).bit_length(), np.zeros((packed.size, depth + 1), np.uint8)
    for place in range(1, depth + 1):
        walks[:, place] = (packed >> (bits * (depth - place))) & ((1 << bits) - 1)
    return walks


@kernel
def _list_walks(values: int, depth: int, bits: np.uint64, walks: NDArray[np.uint64]) -> int:
    """Depth-first search until `walks` is full. `free[a]` has bit b while tile a-b is unused."""
    free = np.empty(values, np.uint64)
    for value in range(values):
        free[value] = ((ONE << np.uint64(values)) - ONE) ^ (ONE << np.uint64(value))
    # In a whole layout the last two tiles are forced, and end at 0, so they need no search.
    closes = values > 2 and 2 * depth == values * (values - 1)
    deepest = depth - 2 if closes else depth
    # At each level: the moves not yet tried, and the values seen so far with the next new one.
    untried, allowed = np.zeros(depth + 1, np.uint64), np.zeros(depth + 1, np.uint64)
    level, found, walk, here, within = 0, 0, ZERO, ZERO, np.uint64(3)
    moves = free[0] & within
    while True:
        if level == deepest:
            walks[found] = (walk << bits | np.uint64(lowest(moves))) << bits if closes else walk
            found += 1
            if found == len(walks):
                return found
            moves = ZERO
        while moves == ZERO:
            if level == 0:
                return found
            level, walk = level - 1, walk >> bits
            there, here = here, walk & ((ONE << bits) - ONE)
            free[here] ^= ONE << there
            free[there] ^= ONE << here
            moves, within = untried[level], allowed[level]
        there = np.uint64(lowest(moves))
        untried[level], allowed[level] = moves & (moves - ONE), within
        free[here] ^= ONE << there
        free[there] ^= ONE << here
        level, walk, here = level + 1, walk << bits | there, there
        within |= ONE << (there + ONE)
        moves = free[here] & within
