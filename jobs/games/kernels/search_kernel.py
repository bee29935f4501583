"""The game search: null-window alpha-beta on bit masks, which can pause and resume at any node.

A position is the unplayed tiles, the two ends and the seat to move. Its *score* is for the first
seat's side. It is the outcome (1, 0 or -1), multiplied, if points count, by one more than the pips
left, so that a win worth no points still beats a tie. Each *pass* of the search tests whether the
score reaches a threshold, and proves a bound on it. Passes go on until the bounds meet.

The table holds only proved bounds. The root is never looked up there, and its moves have a fixed
order. So the score, and the first move that attains it, do not depend on the table's size or on
what it held. The plain version is `reference.plain.minimax`.
"""

from typing import Any

import numpy as np

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest, popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.games.kernels.search_state import (
    ENDLESS,
    INFINITY,
    REPEATED,
    UNKNOWN,
    State,
    inlined,
)
from dominosweep.jobs.games.kernels.search_table import look_up, store

_STEPPING_PASSES = 24
_WITHOUT_RANK = 0xFFFFFFFF
"""Selects (place << 1) | end from an element of `State.moves`."""


@kernel
def advance(state: State, budget: int) -> int:
    """Search until the root's bounds meet, or for about `budget` steps. Return the steps taken.

    The seat to move at the root must have a tile to play. Each turn of the loop visits one node.
    """
    search, width = state.search[0], len(state.words)
    depth, threshold, steps = search.depth, search.threshold, search.steps
    began = steps
    while search.low < search.high and steps - began < budget:
        node, score = state.path[depth], UNKNOWN
        steps += width
        if depth == 0:
            threshold = _next_threshold(search)
        else:
            score = score_if_decided(state, node, threshold)
            if score == UNKNOWN:
                score = look_up(state, node, threshold)

        if score == UNKNOWN:
            _list_moves(state, node, depth == 0)
            node.best, node.steps = -INFINITY * state.seats[node.turn].side, steps
            steps += width * (node.stop - node.first)
        else:
            depth, score = _back_up(state, depth, score, threshold, steps)

        if score == UNKNOWN:
            _play_next_move(state, state.path[depth], state.path[depth + 1])
            depth += 1
        else:
            _end_pass(state, score, threshold)
    search.depth, search.threshold, search.steps = depth, threshold, steps
    return int(steps - began)


@inlined
def _next_threshold(search: Any) -> int:
    """Step outwards from a tie, which keeps most passes cheap. After many passes, bisect."""
    if search.passes < _STEPPING_PASSES:
        return int(min(max(1, search.low + 1), search.high))
    return int((search.low + search.high + 2) >> 1)


@inlined
def score_if_decided(state: State, node: Any, threshold: int) -> int:
    """Give the turn from the seat that has just moved to the next one that can play.

    Return the score if the game is over, or a bound on it if too few pips are left for the score
    to lie on either side of `threshold`. Otherwise return UNKNOWN.
    """
    search, mover, holding = state.search[0], node.turn, ZERO
    stake = int(node.pips + 1 if search.points else 1)
    for word in range(len(state.words)):
        holding |= state.unplayed[word] & state.held[mover, word]
    if not holding:
        return int(state.seats[mover].out * stake)
    for _ in range(len(state.seats)):
        node.turn = _next_seat(state, node.turn)
        if _count_playable(state, node.turn, node.a, node.b):
            return stake if threshold > stake else -stake if threshold <= -stake else UNKNOWN
        if not search.passing:
            return int(state.seats[node.turn].stuck)
    blocked = (node.margin > 0) - (node.margin < 0) if search.opposed else -1
    return int(blocked * stake)


@inlined
def _list_moves(state: State, node: Any, is_root: bool) -> None:
    """Put the node's moves in `state.moves`, sorted by rank."""
    moves, stop = state.moves, node.first
    for end in range(1 if node.a == node.b else 2):
        value = node.b if end else node.a
        for word in range(len(state.words)):
            fitting = state.fits[value, word] if value else ~ZERO  # Any tile may be led.
            rest = state.unplayed[word] & state.held[node.turn, word] & fitting
            while rest:
                place = 64 * word + lowest(rest)
                rest &= rest - ONE
                tile = state.tiles[place]
                if tile.copies == REPEATED and _is_unplayed(state, place + 1):
                    continue
                move = (_rank(state, node, tile, end, is_root) << 32) | (place << 1) | end
                at = stop
                while at > node.first and moves[at - 1] > move:
                    moves[at] = moves[at - 1]
                    at -= 1
                moves[at] = move
                stop += 1
    node.next, node.stop = node.first, stop


@inlined
def _rank(state: State, node: Any, tile: Any, end: int, is_root: bool) -> int:
    """Lowest for the moves to try first: those that leave an opponent fewest tiles to play.

    If the next seat is a partner, those that leave it most. Below the root, the seat before this
    one counts half as much as the next, and heavy tiles are preferred. The root's order decides
    which of several best moves is reported, so it does without those refinements.
    """
    seats, (a, b) = state.seats, _ends_after(node, tile, end)
    side, following = seats[node.turn].side, _next_seat(state, node.turn)
    rank = -side * seats[following].side * _count_playable(state, following, a, b)
    if not is_root:
        rank = 16 * rank - min(max(tile.pips, 0), 24)
        if len(seats) > 2:
            previous = node.turn - 1 if node.turn else len(seats) - 1
            rank -= 8 * side * seats[previous].side * _count_playable(state, previous, a, b)
    return int(rank)


@inlined
def _play_next_move(state: State, node: Any, child: Any) -> None:
    """Fill in `child`. Its `turn` stays with the mover until `score_if_decided` moves it on."""
    move = state.moves[node.next] & _WITHOUT_RANK
    tile = state.tiles[move >> 1]
    node.next += 1
    toggle(state, move >> 1)
    child.a, child.b = _ends_after(node, tile, move & 1)
    child.turn, child.first, child.pips = node.turn, node.stop, node.pips - tile.pips
    child.margin = node.margin + tile.pips * state.seats[node.turn].side


@inlined
def _back_up(state: State, depth: int, score: int, threshold: int, steps: int) -> tuple[int, int]:
    """Take back moves, and hand the score up the path as far as it finishes each node.

    Return the depth of the first node with another move to try, and UNKNOWN. If even the root is
    finished, return 0 and its bound.
    """
    while depth:
        depth -= 1
        node = state.path[depth]
        toggle(state, (state.moves[node.next - 1] & _WITHOUT_RANK) >> 1)
        side = state.seats[node.turn].side
        node.best = side * max(side * node.best, side * score)
        is_cutoff = (score >= threshold) == (side > 0)
        if not is_cutoff and node.next < node.stop:
            return depth, UNKNOWN
        score = node.best
        if depth:
            store(state, node, threshold, steps - node.steps)
    return depth, score


@inlined
def _end_pass(state: State, bound: int, threshold: int) -> None:
    """Narrow the root's bounds, and note its best move."""
    search, root = state.search[0], state.path[0]
    if (bound >= threshold) == (state.seats[root.turn].side > 0):
        search.move = state.moves[root.next - 1] & _WITHOUT_RANK
    elif search.move < 0:  # No move has yet passed a threshold, so the first is as good as any.
        search.move = state.moves[0] & _WITHOUT_RANK
    search.low, search.high = (bound, search.high) if bound >= threshold else (search.low, bound)
    search.passes += 1


@inlined
def _ends_after(node: Any, tile: Any, end: int) -> tuple[int, int]:
    """The ends once the tile is led, or laid on `node.a` (end 0) or `node.b` (end 1)."""
    covered, kept = (node.b, node.a) if end else (node.a, node.b)
    return (tile.a + tile.b - covered, kept) if covered else (tile.a, tile.b)


@inlined
def _count_playable(state: State, seat: int, a: int, b: int) -> int:
    count = 0
    for word in range(len(state.words)):
        # With unsigned indices, Numba leaves out its test for negative ones.
        fitting = state.fits[np.uint64(a), word] | state.fits[np.uint64(b), word]
        count += popcount(state.unplayed[word] & state.held[np.uint64(seat), word] & fitting)
    return count


@inlined
def _next_seat(state: State, seat: int) -> int:
    return seat + 1 if seat + 1 < len(state.seats) else 0


@inlined
def _is_unplayed(state: State, place: int) -> bool:
    return bool((state.unplayed[place >> 6] >> np.uint64(place & 63)) & ONE)


@inlined
def toggle(state: State, place: int) -> None:
    """Play the tile, or take it back."""
    if state.tiles[place].copies != ENDLESS:
        word = place >> 6 if len(state.words) > 1 else 0
        state.unplayed[word] ^= ONE << np.uint64(place & 63)
