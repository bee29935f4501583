"""Simulating the game: shuffle a set, turn each tile at random, and see if the line matches."""

from collections.abc import Callable

import numpy as np

from dominosweep.jobs.chains.lines.search import full_set

_GAMES_AT_ONCE = 1 << 16


def simulate(double: int, games: int, seed: int, progress: Callable[[float], None]) -> int:
    """How many of `games` random layouts of a full set are valid."""
    rng, wins = np.random.default_rng(seed), 0
    tiles = np.array(full_set(double), np.uint8)
    for played in range(0, games, _GAMES_AT_ONCE):
        progress(played / games)
        orders = np.tile(
            np.arange(len(tiles), dtype=np.uint8), (min(_GAMES_AT_ONCE, games - played), 1)
        )
        ends = None
        # A Fisher-Yates shuffle, in which a game is dropped at its first mismatch.
        for place in range(len(tiles)):
            each = np.arange(len(orders))
            drawn, turned = (
                rng.integers(place, len(tiles), each.size),
                rng.integers(2, size=each.size),
            )
            tile = orders[each, drawn]
            orders[each, drawn] = orders[:, place]
            alive = each if ends is None else tiles[tile, turned] == ends
            orders, ends = orders[alive], tiles[tile, 1 - turned][alive]
        wins += len(orders)
    return wins
