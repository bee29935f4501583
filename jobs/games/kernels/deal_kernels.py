"""Dealing and solving many deals. A deal is an array of tile numbers, by seat and ascending."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.games.kernels.search_kernel import NO_END, SINGLE, State, advance, load, pose

Dealt = NDArray[np.uint8]

_OPENING = np.array([NO_END, NO_END, 0])
"""Ends and turn. As literals they would have `pose` compiled a second time."""


@kernel
def unrank(
    ranks: NDArray[np.int64], known: int, tiles: int, choose: NDArray[np.int64], deals: Dealt
) -> None:
    """Fill in all but the first `known` hands. Deals are in lexicographic order, hand by hand."""
    _, players, size = deals.shape
    taken = np.zeros(tiles, np.bool_)
    for index in range(len(deals)):
        for tile in range(tiles):
            taken[tile] = False
        for seat in range(known):
            for place in range(size):
                taken[deals[index, seat, place]] = True
        for seat in range(known, players):
            own = ranks[index]
            for later in range(seat + 1, players):
                own //= choose[tiles - later * size, size]
            free, place = tiles - seat * size, 0
            own %= choose[free, size]
            for tile in range(tiles):
                if place < size and not taken[tile]:
                    free -= 1
                    with_tile = choose[free, size - place - 1]
                    if own < with_tile:
                        deals[index, seat, place], taken[tile] = tile, True
                        place += 1
                    else:
                        own -= with_tile


@kernel
def class_sizes(deals: Dealt, relabellings: Dealt, sizes: NDArray[np.int64]) -> None:
    """The size of each deal's class if the deal is its greatest, hand by hand, and otherwise 0.

    Each first hand must be the greatest of its own class. Then only the relabellings that fix it
    can give a greater deal, and they are found again only when it changes.
    """
    _, players, size = deals.shape
    fixing, count, fixed = np.zeros(len(relabellings), np.int64), 0, 0
    masks = np.zeros(players, np.int64)
    for index in range(len(deals)):
        for seat in range(players):
            masks[seat] = 0
            for place in range(size):
                masks[seat] |= 1 << deals[index, seat, place]
        if masks[0] != fixed:
            fixed, count = masks[0], 0
            for order in range(len(relabellings)):
                place = 0
                while place < size and fixed >> relabellings[order, deals[index, 0, place]] & 1:
                    place += 1
                if place == size:
                    fixing[count] = order
                    count += 1
        symmetries, excess = 0, 0
        for each in range(count):
            excess = 0
            for seat in range(1, players):
                if excess == 0:
                    excess = -masks[seat]
                    for place in range(size):
                        excess += 1 << relabellings[fixing[each], deals[index, seat, place]]
            if excess > 0:
                break
            symmetries += int(excess == 0)
        sizes[index] = 0 if excess > 0 else len(relabellings) // symmetries


@kernel
def solve_deals(
    state: State, deals: Dealt, halves: NDArray[Any], done: int, budget: int, out: NDArray[np.int64]
) -> int:
    """Go on from deal `done` for about `budget` steps, and return how many are then done.

    `out` takes each deal's score, and the place of its best lead in the first hand.
    """
    task, (_, players, size) = state.task[0], deals.shape
    while done < len(deals) and budget > 0:
        if task.low == task.high:
            for place in range(players * size):
                tile, number = state.tiles[place], deals[done, place // size, place % size]
                a, b = halves[number, 0], halves[number, 1]
                tile.seat, tile.a, tile.b = place // size, a + 1, b + 1
                tile.pips, tile.copies = (a + b) * task.passing, SINGLE
            load(state, players * size)
            pose(state, _OPENING[0], _OPENING[1], _OPENING[2])
        budget -= advance(state, budget) + 64
        if task.low == task.high:
            out[done, 0], out[done, 1] = task.low, task.move >> 1
            done += 1
    return done
