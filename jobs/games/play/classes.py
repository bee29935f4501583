"""The tiles of a double-n set, and its hands up to relabelling of the values.

A relabelling is a permutation of the values, and a *class* is a set of hands that relabellings map
onto each other. A hand is a mask with a bit for each tile, and the greatest represents its class.
"""

import itertools
import threading
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dominosweep.pipeline.errors import note

MAX_DOUBLE = 18
MAX_DEALT = 64
"""The most tiles in all hands of a deal: one word of a mask."""

_LISTING = threading.Lock()


@cache
def tiles_of(double: int) -> list[tuple[int, int]]:
    """The tiles of the set, in ascending order. A tile's number is its index here."""
    return list(itertools.combinations_with_replacement(range(double + 1), 2))


@cache
def relabellings(double: int) -> NDArray[np.uint8]:
    """For each permutation of the values, the number of the tile that each tile becomes."""
    a, b = np.array(tiles_of(double)).T
    numbers = np.zeros((double + 1, double + 1), np.uint8)
    numbers[a, b] = numbers[b, a] = range(len(a))
    orders = np.array(list(itertools.permutations(range(double + 1))))
    return np.ascontiguousarray(numbers[orders[:, a], orders[:, b]])


def first_hands(double: int, hand_size: int) -> NDArray[np.int64]:
    """One hand of each class, in descending order."""
    with _LISTING:  # Threads wait for one list, rather than each making its own.
        return _first_hands(double, hand_size)


@cache
def _first_hands(double: int, hand_size: int) -> NDArray[np.int64]:
    """Add tiles in descending order, keeping only hands that are the greatest of their class.

    This is orderly generation. It misses no class, because a hand that is the greatest of its
    class is still so without its lowest tile.
    """
    if double > 6 and hand_size > 9:
        note("Listing the classes of first hands, which takes up to a minute.")
    kind = np.int32 if len(tiles_of(double)) < 32 else np.int64
    images = np.ones(1, kind) << np.ascontiguousarray(relabellings(double).T).astype(kind)
    found = []

    def extend(hand: int, relabelled: NDArray[np.int64], below: int, missing: int) -> None:
        if not missing:
            found.append(hand)
            return
        for tile in reversed(range(missing - 1, below)):
            grown = relabelled | images[tile]
            if grown.max() == hand | (1 << tile):
                extend(hand | (1 << tile), grown, tile, missing - 1)

    extend(0, np.zeros_like(images[0]), len(images), hand_size)
    return np.array(found, np.int64)
