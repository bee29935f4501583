"""The game search: null-window alpha-beta on bitmasks, which can stop and resume at any node.

A position is the tiles left, the two ends and the seat to move. Its score is for the first seat's
side: the outcome, times one more than the pips left if points count, so that a win which scores
nothing still beats a tie. Each pass asks whether the score reaches a threshold and returns a bound
on it, until the bounds meet.

The table holds only proved bounds, under the whole position as its key. The root is never looked
up there, and its moves have a fixed order. So the score, and the first move that attains it, do
not depend on the table's size or on what it held.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest, popcount
from dominosweep.jobs.common.kernels.jit import kernel


def _record(names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names.split()])


TILE = _record("seat a b pips copies")
"""Values are numbered from 1. `copies` is SINGLE, REPEATED or ENDLESS."""
SINGLE, REPEATED, ENDLESS = range(3)
"""A REPEATED tile waits until its copy in the next place is gone. An ENDLESS one never leaves."""
SEAT = _record("side out stuck")
"""1 or -1 for the side, and the outcomes if this seat goes out or is stuck."""
FRAME = _record("a b turn pips margin first next stop best hash tag work")
"""A node of the current path. `margin` is the other side's pips less those of the first side."""
TASK = _record("passing points opposed low high threshold passes depth move work generation")
"""The rules, the bounds proved for the root, and where the search stands."""

NO_END = 0
"""Both ends before the lead, and in a key an end that no tile fits any more."""
TAG, BOUNDS, WORTH, KEY = range(4)
"""The words of a table entry. WORTH is the generation, above the work that the entry saves."""
WORK_BITS = 40

_STEPPING_PASSES = 24
_FAR = 1 << 30
_OPEN = 2 * _FAR
_MIX = np.uint64(0x9E3779B97F4A7C15)


class State(NamedTuple):
    """All that a search reads and writes."""

    words: Any
    """As long as a mask has words. A tuple's length is compiled in, which removes the loops."""
    task: NDArray[Any]
    seats: NDArray[Any]
    tiles: NDArray[Any]
    left: NDArray[np.uint64]
    held: NDArray[np.uint64]
    """By seat, the tiles dealt to it."""
    fits: NDArray[np.uint64]
    """By value, the tiles that have it."""
    frames: NDArray[Any]
    moves: NDArray[np.int64]
    """Each is rank << 32 | tile << 1 | end, so that ascending order is the order of trial."""
    table: NDArray[np.uint64]


@kernel
def load(state: State, count: int) -> None:
    """Start a new game with the first `count` tiles. Older table entries no longer match."""
    for word in range(len(state.words)):
        state.left[word] = ZERO
        for seat in range(len(state.held)):
            state.held[seat, word] = ZERO
        for value in range(len(state.fits)):
            state.fits[value, word] = ZERO
    for place in range(count):
        tile, word, bit = state.tiles[place], place >> 6, ONE << np.uint64(place & 63)
        state.left[word] |= bit
        state.held[tile.seat, word] |= bit
        state.fits[tile.a, word] |= bit
        state.fits[tile.b, word] |= bit
    state.task[0].generation += 1


@kernel
def pose(state: State, a: int, b: int, turn: int) -> None:
    """Make the tiles left, these ends and this seat the root. The seat must have a tile to play."""
    task, root = state.task[0], state.frames[0]
    root.a, root.b, root.turn, root.pips, root.margin, root.first = a, b, turn, 0, 0, 0
    for word in range(len(state.words)):
        rest = state.left[word]
        while rest:
            tile = state.tiles[64 * word + lowest(rest)]
            root.pips += tile.pips
            root.margin -= tile.pips * state.seats[tile.seat].side
            rest &= rest - ONE
    task.high = root.pips + 1 if task.points else 1
    task.low, task.passes, task.depth, task.move, task.work = -task.high, 0, 0, -1, 0


@kernel
def advance(state: State, budget: int) -> int:
    """Search until `low` meets `high` or about `budget` steps are done; return the steps done."""
    words, tasks, seats, tiles, left, held, fits, frames, moves, table = state
    task, width, players = tasks[0], len(words), len(seats)
    passing, points, depth, work = task.passing, task.points, task.depth, task.work
    threshold, began, generation = task.threshold, task.work, task.generation << WORK_BITS
    buckets = len(table) - 2

    def playable(seat: int, a: int, b: int) -> int:
        count = 0
        for word in range(width):
            count += popcount(left[word] & held[seat, word] & (fits[a, word] | fits[b, word]))
        return count

    def live(end: int) -> int:
        fitting = ZERO
        for word in range(width):
            fitting |= left[word] & fits[end, word]
        return end if fitting else NO_END

    def after(seat: int) -> int:
        return seat + 1 if seat + 1 < players else 0

    def flip(place: int) -> None:
        if tiles[place].copies != ENDLESS:
            left[place >> 6 if width > 1 else 0] ^= ONE << np.uint64(place & 63)

    def find(node: Any) -> int:
        """The node's entry in the table, or -1."""
        found = -1
        for slot in range(node.hash & buckets, (node.hash & buckets) + 2):
            same = table[slot, TAG] == np.uint64(node.tag)
            same &= table[slot, WORTH] >= np.uint64(generation)
            for word in range(width):
                same &= table[slot, KEY + word] == left[word]
            found = slot if same else found
        return found

    def look_up(node: Any) -> int:
        """A bound from the table that settles the node, or _OPEN."""
        a, b = live(node.a), live(node.b)
        node.tag = (min(a, b) << 24 | max(a, b)) << 8 | node.turn
        mixed = np.uint64(node.tag) * _MIX
        for word in range(width):
            mixed = (mixed ^ mixed >> np.uint64(32) ^ left[word]) * _MIX
        node.hash = mixed >> np.uint64(36)
        slot = find(node)
        if slot < 0:
            return _OPEN
        bounds = np.int64(table[slot, BOUNDS])
        low, high = (bounds >> 32) - _FAR, (bounds & 0xFFFFFFFF) - _FAR
        return int(low if low >= threshold else high if high < threshold else _OPEN)

    def store(node: Any, spent: int) -> None:
        """Record the node's bound, in place of the entry of its pair that saves less work."""
        slot, low, high = find(node), 1 - _FAR, _FAR - 1
        if slot >= 0:
            bounds = np.int64(table[slot, BOUNDS])
            low, high = int(bounds >> 32) - _FAR, int(bounds & 0xFFFFFFFF) - _FAR
        else:
            slot = node.hash & buckets
            slot += int(table[slot + 1, WORTH] < table[slot, WORTH])
        low, high = (node.best, high) if node.best >= threshold else (low, node.best)
        table[slot, TAG], table[slot, BOUNDS] = node.tag, (low + _FAR) << 32 | high + _FAR
        table[slot, WORTH] = generation | min(spent, (1 << WORK_BITS) - 1)
        for word in range(width):
            table[slot, KEY + word] = left[word]

    def list_moves(node: Any, is_root: bool) -> None:
        """First the moves that leave an opponent fewest tiles to play, or a partner most.

        Below the root, the seat before this one counts too, and heavy tiles go first.
        """
        seat, follower, stop = node.turn, after(node.turn), node.first
        last = seat - 1 if seat else players - 1
        against = -seats[seat].side * seats[follower].side
        for end in range(1 if node.a == node.b else 2):
            on, kept = (node.b, node.a) if end else (node.a, node.b)
            for word in range(width):
                rest = left[word] & held[seat, word] & (fits[on, word] if on else ~ZERO)
                while rest:
                    place = 64 * word + lowest(rest)
                    rest &= rest - ONE
                    tile, copy = tiles[place], place + 1
                    if tile.copies == REPEATED and left[copy >> 6] >> np.uint64(copy & 63) & ONE:
                        continue
                    a, b = (tile.a + tile.b - on, kept) if on else (tile.a, tile.b)
                    rank = against * playable(follower, a, b)
                    if not is_root:
                        rank = 16 * rank - min(max(tile.pips, 0), 24)
                        if players > 2:
                            rank -= 8 * seats[seat].side * seats[last].side * playable(last, a, b)
                    move, hole = rank << 32 | place << 1 | end, stop
                    while hole > node.first and moves[hole - 1] > move:
                        moves[hole] = moves[hole - 1]
                        hole -= 1
                    moves[hole] = move
                    stop += 1
        node.next, node.stop = node.first, stop

    def settle(node: Any) -> int:
        """The score, or a bound that decides, if no search is needed. Seats that must pass do."""
        stake, mover, holding = node.pips + 1 if points else 1, node.turn, ZERO
        for word in range(width):
            holding |= left[word] & held[mover, word]
        if not holding:
            return int(seats[mover].out * stake)
        for _ in range(players):
            node.turn = after(node.turn)
            count = playable(node.turn, node.a, node.b)
            if count:
                if not -stake < threshold <= stake:
                    return int(stake if threshold > stake else -stake)
                return _OPEN
            if not passing:
                return int(seats[node.turn].stuck)
        return int(((node.margin > 0) - (node.margin < 0) if task.opposed else -1) * stake)

    while task.low < task.high and work - began < budget:
        node, score = frames[depth], _OPEN
        if depth:
            score = settle(node)
        elif task.passes < _STEPPING_PASSES:  # Outwards from a tie, so that most passes are cheap.
            threshold = min(max(1, task.low + 1), task.high)
        else:
            threshold = (task.low + task.high + 2) >> 1
        work += width
        if score == _OPEN and depth:
            score = look_up(node)
        if score == _OPEN:
            list_moves(node, depth == 0)
            node.best, node.work = -_FAR * seats[node.turn].side, work
            work += width * (node.stop - node.first)

        while score != _OPEN and depth:
            depth -= 1
            node = frames[depth]
            flip((moves[node.next - 1] & 0xFFFFFFFF) >> 1)
            side = seats[node.turn].side
            node.best = side * max(side * node.best, side * score)
            if (score >= threshold) == (side > 0) or node.next == node.stop:
                score = node.best
                if depth:
                    store(node, work - node.work)
            else:
                score = _OPEN

        if score != _OPEN:  # The pass is over. Until a move beats the threshold, all are as good.
            if (score >= threshold) == (seats[node.turn].side > 0):
                task.move = moves[node.next - 1] & 0xFFFFFFFF
            elif task.move < 0:
                task.move = moves[0] & 0xFFFFFFFF
            task.low, task.high = (score, task.high) if score >= threshold else (task.low, score)
            task.passes += 1
            continue

        move = moves[node.next] & 0xFFFFFFFF
        node.next += 1
        depth += 1
        tile, child = tiles[move >> 1], frames[depth]
        flip(move >> 1)
        on, kept = (node.b, node.a) if move & 1 else (node.a, node.b)
        child.a, child.b = (tile.a + tile.b - on, kept) if on else (tile.a, tile.b)
        child.turn, child.first, child.pips = node.turn, node.stop, node.pips - tile.pips
        child.margin = node.margin + tile.pips * seats[node.turn].side

    task.depth, task.work, task.threshold = depth, work, threshold
    return int(work - began)
