"""Dealing and solving many deals.

Tiles are numbered in ascending order from 0. `deals[index, seat]` has the numbers of one hand, in
ascending order, and `halves[number]` has that tile's two values.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.games.kernels.search_kernel import advance, score_if_decided, toggle
from dominosweep.jobs.games.kernels.search_state import (
    NO_END,
    SINGLE,
    UNKNOWN,
    State,
    inlined,
    set_root,
    start_game,
)

TileNumbers = NDArray[np.uint8]
Integers = NDArray[np.int64]

_SETUP_STEPS = 64
"""About what it costs to set up a search, in steps of the search."""
_OPENING = np.array([NO_END, NO_END, 0])
"""The ends and the turn before the lead. Given literals, Numba would compile `set_root` again."""


@kernel
def unrank(ranks: Integers, known: int, tiles: int, choose: Integers, deals: TileNumbers) -> None:
    """Write the deal of each rank to `deals`, whose first `known` hands are already there.

    Deals are ranked in lexicographic order, hand by hand. `choose` has the binomial coefficients.
    """
    _, players, size = deals.shape
    taken = np.zeros(tiles, np.bool_)
    for index in range(len(deals)):
        for tile in range(tiles):
            taken[tile] = False
        for seat in range(known):
            for place in range(size):
                taken[deals[index, seat, place]] = True
        for seat in range(known, players):
            hand_rank = ranks[index]
            for later in range(seat + 1, players):
                hand_rank //= choose[tiles - later * size, size]
            free, place = tiles - seat * size, 0
            hand_rank %= choose[free, size]
            for tile in range(tiles):
                if place < size and not taken[tile]:
                    free -= 1
                    with_tile = choose[free, size - place - 1]
                    if hand_rank < with_tile:
                        deals[index, seat, place], taken[tile] = tile, True
                        place += 1
                    else:
                        hand_rank -= with_tile


@kernel
def class_sizes(deals: TileNumbers, relabellings: TileNumbers, sizes: Integers) -> None:
    """Write to `sizes` the size of each deal's class, or 0 if the class has a greater deal.

    Deals are compared by the masks of their hands, in order. Each first hand must be the greatest
    of its own class. Then only the relabellings that leave it unchanged (its stabiliser) can give a
    greater deal, and they are listed again only when the first hand changes.
    """
    _, players, size = deals.shape
    stabiliser, count, first = np.zeros(len(relabellings), np.int64), 0, 0
    masks = np.zeros(players, np.int64)
    for index in range(len(deals)):
        for seat in range(players):
            masks[seat] = 0
            for place in range(size):
                masks[seat] |= 1 << deals[index, seat, place]
        if masks[0] != first:
            first, count = masks[0], 0
            for order in range(len(relabellings)):
                place = 0
                while place < size and (first >> relabellings[order, deals[index, 0, place]]) & 1:
                    place += 1
                if place == size:
                    stabiliser[count] = order
                    count += 1
        symmetries, excess = 0, 0
        for each in range(count):
            excess = 0  # The relabelled mask less the original, for the first hand that differs.
            for seat in range(1, players):
                if excess == 0:
                    excess = -masks[seat]
                    for place in range(size):
                        excess += 1 << relabellings[stabiliser[each], deals[index, seat, place]]
            if excess > 0:
                break
            symmetries += int(excess == 0)
        sizes[index] = 0 if excess > 0 else len(relabellings) // symmetries


@kernel
def solve_deals(
    state: State, done: int, budget: int, deals: TileNumbers, halves: Integers, out: Integers
) -> tuple[int, int]:
    """Go on from deal `done` for about `budget` steps. Return the deals done, and the steps taken.

    Each deal's row of `out` gets its score, and the place of its best lead in the first hand.
    """
    search, (_, players, size), steps = state.search[0], deals.shape, 0
    while done < len(deals) and steps < budget:
        if search.low == search.high:  # Otherwise an earlier call paused in this deal.
            for place in range(players * size):
                seat = place // size
                _put_tile(state, place, seat, halves, deals[done, seat, place % size])
            start_game(state, players * size)
            set_root(state, _OPENING[0], _OPENING[1], _OPENING[2])
        steps += advance(state, budget - steps) + _SETUP_STEPS
        if search.low == search.high:
            out[done, 0], out[done, 1] = search.low, search.move >> 1
            done += 1
    return done, steps


@kernel
def solve_moves(
    state: State,
    done: int,
    budget: int,
    deals: TileNumbers,
    halves: Integers,
    seats: Integers,
    moves: Integers,
    current: Integers,
    out: Integers,
) -> tuple[int, int]:
    """Go on from deal `done` for about `budget` steps. Return the deals done, and the steps taken.

    Here a deal is one row of tile numbers, and `seats` says who holds each. `out[deal, move]` gets
    the score after a move of seat 0. A row of `moves` is the place of its tile, or -1 for a pass,
    and the two values then at the ends. `current[0]` keeps the move's index between calls. The
    moves of one deal share the table.
    """
    search, steps = state.search[0], 0
    while done < len(deals) and steps < budget:
        move = current[0]
        played = moves[move, 0]
        if search.low == search.high:  # Otherwise an earlier call paused in this move.
            if move == 0:
                for place in range(len(seats)):
                    _put_tile(state, place, seats[place], halves, deals[done, place])
                start_game(state, len(seats))
            if played >= 0:
                toggle(state, played)
            set_root(state, moves[move, 1] + 1, moves[move, 2] + 1, _OPENING[2])
            score = score_if_decided(state, state.path[0], 0)
            if score != UNKNOWN:
                search.low, search.high = score, score
        steps += advance(state, budget - steps) + _SETUP_STEPS
        if search.low == search.high:
            out[done, move] = search.low
            if played >= 0:
                toggle(state, played)
            current[0] = (move + 1) % len(moves)
            done += int(current[0] == 0)
    return done, steps


@inlined
def _put_tile(state: State, place: int, seat: int, halves: Integers, number: Any) -> None:
    tile, a, b = state.tiles[place], halves[number, 0], halves[number, 1]
    tile.seat, tile.a, tile.b = seat, a + 1, b + 1
    tile.pips, tile.copies = (a + b) * state.search[0].passing, SINGLE
