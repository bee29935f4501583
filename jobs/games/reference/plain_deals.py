"""Deals, one at a time and by their definitions."""

import itertools
import math
from collections.abc import Sequence

Tile = tuple[int, int]


def whole_set(double: int) -> list[Tile]:
    """The tiles of the set, in ascending order."""
    return [(a, b) for a in range(double + 1) for b in range(a, double + 1)]


def nth_hand(tiles: Sequence[Tile], size: int, rank: int) -> list[Tile]:
    """The hand of this rank among all hands of `size` of the tiles, in lexicographic order."""
    if not size:
        return []
    with_first = math.comb(len(tiles) - 1, size - 1)
    if rank < with_first:
        return [tiles[0], *nth_hand(tiles[1:], size - 1, rank)]
    return nth_hand(tiles[1:], size, rank - with_first)


def class_size(double: int, hands: Sequence[Sequence[Tile]]) -> int:
    """The size of the deal's class, or 0 if the class has a greater deal."""
    images = [
        tuple(
            tuple(sorted(((min(new[a], new[b]), max(new[a], new[b])) for a, b in hand))[::-1])
            for hand in hands
        )
        for new in itertools.permutations(range(double + 1))
    ]
    return len(set(images)) if images[0] == max(images) else 0
