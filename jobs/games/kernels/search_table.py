"""The transposition table of the game search: proved bounds on the scores of positions.

An entry's key is the whole position, so one position is never taken for another. A position may
be in either entry of the pair that its hash selects.
"""

from typing import Any

import numpy as np

from dominosweep.jobs.common.kernels.bits import ZERO
from dominosweep.jobs.games.kernels.search_state import INFINITY, NO_END, UNKNOWN, State, inlined

TAG, BOUNDS, PRIORITY, UNPLAYED = range(4)
"""The words of an entry. TAG has the ends and the turn, and the mask begins at UNPLAYED.

PRIORITY has the generation in its high bits, and in the low STEP_BITS the steps that the bounds
took to prove. So a new entry replaces one from an earlier game, or else the cheaper of the pair.
"""
STEP_BITS = 40

_HASH_BITS = 28
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@inlined
def look_up(state: State, node: Any, threshold: int) -> int:
    """A stored bound that shows whether the node's score reaches `threshold`, or UNKNOWN.

    It also sets the node's `tag` and `hash`, which `store` needs.
    """
    a, b = _open_end(state, node.a), _open_end(state, node.b)
    node.tag = (min(a, b) << 32) | (max(a, b) << 8) | node.turn
    mixed = np.uint64(node.tag) * _GOLDEN_RATIO
    for word in range(len(state.words)):
        mixed = (mixed ^ (mixed >> np.uint64(32)) ^ state.unplayed[word]) * _GOLDEN_RATIO
    node.hash = mixed >> np.uint64(64 - _HASH_BITS)
    entry = _find(state, node)
    if entry < 0:
        return UNKNOWN
    low, high = _bounds(state, entry)
    return low if low >= threshold else high if high < threshold else UNKNOWN


@inlined
def store(state: State, node: Any, threshold: int, steps: int) -> None:
    """Record `node.best`: as a lower bound if it reaches `threshold`, else as an upper bound."""
    table, entry = state.table, _find(state, node)
    if entry >= 0:
        low, high = _bounds(state, entry)
    else:
        low, high = 1 - INFINITY, INFINITY - 1
        entry = _first_of_pair(state, node)
        entry += int(table[entry + 1, PRIORITY] < table[entry, PRIORITY])
    low, high = (node.best, high) if node.best >= threshold else (low, node.best)
    table[entry, TAG] = node.tag
    table[entry, BOUNDS] = ((low + INFINITY) << 32) | (high + INFINITY)
    table[entry, PRIORITY] = _least_priority(state) | min(steps, (1 << STEP_BITS) - 1)
    for word in range(len(state.words)):
        table[entry, UNPLAYED + word] = state.unplayed[word]


@inlined
def _open_end(state: State, end: int) -> int:
    """The end, or NO_END if no unplayed tile fits it: its value then makes no difference."""
    fitting = ZERO
    for word in range(len(state.words)):
        fitting |= state.unplayed[word] & state.fits[end, word]
    return end if fitting else NO_END


@inlined
def _find(state: State, node: Any) -> int:
    """The index of the node's entry, or -1."""
    table, first, found = state.table, _first_of_pair(state, node), -1
    for entry in range(first, first + 2):
        same = table[entry, TAG] == np.uint64(node.tag)
        same &= table[entry, PRIORITY] >= np.uint64(_least_priority(state))
        for word in range(len(state.words)):
            same &= table[entry, UNPLAYED + word] == state.unplayed[word]
        found = entry if same else found
    return found


@inlined
def _first_of_pair(state: State, node: Any) -> int:
    """An even index. The table's length is a power of two.

    The last mask changes nothing, but shows the compiler that the index is not negative.
    """
    return int(node.hash & (len(state.table) - 2) & ((1 << _HASH_BITS) - 1))


@inlined
def _least_priority(state: State) -> int:
    """Entries with a lower priority than this are from earlier games."""
    return int(state.search[0].generation << STEP_BITS)


@inlined
def _bounds(state: State, entry: int) -> tuple[int, int]:
    packed = np.int64(state.table[entry, BOUNDS])
    return int(packed >> 32) - INFINITY, int(packed & 0xFFFFFFFF) - INFINITY
