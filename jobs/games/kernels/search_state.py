"""The memory of a game search: the tiles, the current path and the transposition table.

A set of tiles is a bit mask of one or more 64-bit words, and a tile's *place* is its bit. Seats
count from 0. The values on tiles are numbered from 1, which leaves 0 for NO_END.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest
from dominosweep.jobs.common.kernels.jit import kernel

F = TypeVar("F", bound=Callable[..., Any])


def _record(names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names.split()])


TILE = _record("seat a b pips copies")
"""A tile: the seat that holds it, its two values, its pips, and SINGLE, REPEATED or ENDLESS."""
SINGLE, REPEATED, ENDLESS = range(3)
"""A REPEATED tile has a copy in the next place, and is not tried until that copy is played.

An ENDLESS tile stands for more copies than its seat can play, so playing it does not remove it.
"""
SEAT = _record("side out stuck")
"""A seat: its side (1 or -1), the outcome if it goes out, and the outcome if it cannot move."""
NODE = _record("a b turn pips margin first next stop best hash tag steps")
"""A position on the current path.

a, b, turn: the two ends, and the seat to move.
pips, margin: the pips in all hands, and those of side -1 less those of side 1.
first, next, stop: its moves are `State.moves[first:stop]`, and those before `next` were tried.
best: the best score among the moves tried, for the seat to move.
hash, tag: where the table keeps it, and its ends and turn packed into a word.
steps: the search's count of steps when it was reached.
"""
SEARCH = _record("passing points opposed low high threshold passes depth move steps generation")
"""The rules, and how far the search has come.

passing, points, opposed: as in `rules.RuleTable`.
low, high, move: the bounds proved for the root's score, and the best move so far.
threshold, passes: the score that the current pass tests for, and how many passes are finished.
depth, steps: the length of the current path, and the work done since the root was set.
generation: counts the games started. The table's entries from earlier games are ignored.
"""

NO_END = 0
"""Both ends before the lead. In the table, also an end that no remaining tile fits."""
UNKNOWN = 1 << 31
"""Returned in place of a score when the position has yet to be searched."""
INFINITY = 1 << 30
"""Beyond every score."""


class State(NamedTuple):
    """All that a search reads and writes. Nothing is kept elsewhere, so it can pause and resume."""

    words: Any
    """Its length is the number of words in a mask. For one word it is a tuple, whose length Numba
    knows when compiling, so that the loops over words disappear."""
    search: NDArray[Any]
    """One SEARCH record."""
    seats: NDArray[Any]
    tiles: NDArray[Any]
    unplayed: NDArray[np.uint64]
    held: NDArray[np.uint64]
    """For each seat, the mask of the tiles dealt to it."""
    fits: NDArray[np.uint64]
    """For each value, the mask of the tiles that have it."""
    path: NDArray[Any]
    """A NODE for each depth, beginning with the root."""
    moves: NDArray[np.int64]
    """The moves of every node on the path. Each is (rank << 32) | (place << 1) | end."""
    table: NDArray[np.uint64]


def inlined(function: F) -> F:
    """Compile `function` into each kernel that calls it. It must not allocate an array.

    Reference counting is turned off: counting the arrays of a `State` at every call would cost
    more than the search itself.
    """
    return register_jitable(_nrt=False, forceinline=True)(function)


@kernel
def start_game(state: State, count: int) -> None:
    """Make the masks for the first `count` of `state.tiles`, with none of them played."""
    for word in range(len(state.words)):
        state.unplayed[word] = ZERO
        for seat in range(len(state.held)):
            state.held[seat, word] = ZERO
        for value in range(len(state.fits)):
            state.fits[value, word] = ZERO
    for place in range(count):
        tile, word, bit = state.tiles[place], place >> 6, ONE << np.uint64(place & 63)
        state.unplayed[word] |= bit
        state.held[tile.seat, word] |= bit
        state.fits[tile.a, word] |= bit
        state.fits[tile.b, word] |= bit
    state.search[0].generation += 1


@kernel
def set_root(state: State, a: int, b: int, turn: int) -> None:
    """Begin a search of the unplayed tiles, with the ends `a` and `b` and seat `turn` to move."""
    search, root = state.search[0], state.path[0]
    root.a, root.b, root.turn, root.pips, root.margin, root.first = a, b, turn, 0, 0, 0
    for word in range(len(state.words)):
        rest = state.unplayed[word]
        while rest:
            tile = state.tiles[64 * word + lowest(rest)]
            root.pips += tile.pips
            root.margin -= tile.pips * state.seats[tile.seat].side
            rest &= rest - ONE
    search.high = root.pips + 1 if search.points else 1
    search.low, search.move = -search.high, -1
    search.passes, search.depth, search.steps = 0, 0, 0
