"""The deals that are consistent with what a player has seen: counted, numbered and sampled.

A deal gives each other player as many unseen tiles as they hold, and none with a value that they
passed on. The tiles left over are undealt.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class ConsistentDeals:
    """All the ways to give `sizes[hand]` tiles to each hand, where `allowed[tile]` lists the hands
    that may have a tile.

    A deal is the holder of each tile: a hand's index, or `len(sizes)` for undealt. Deals are ranked
    in lexicographic order. The plain version is `reference.plain_advice.nth_deal`.
    """

    def __init__(self, sizes: Sequence[int], allowed: Sequence[tuple[int, ...]]) -> None:
        self._allowed = list(allowed)
        # What the hands still lack is a point in a grid, kept as an index into the flattened grid.
        # Each axis begins with a layer of zeros for "lacks -1", so that no step needs a test.
        self._shape = tuple(size + 2 for size in sizes)
        self._strides = [int(np.prod(self._shape[hand + 1 :])) for hand in range(len(sizes))]
        self._start = int(np.prod(self._shape)) - 1
        ways = self._ways(self._allowed)
        self.count: int = ways[0, self._start]
        # No entry that a deal passes through exceeds the count.
        self._table = np.minimum(ways, self.count).astype(np.int64) if self.count < 2**63 else ways

    def _ways(self, allowed: Sequence[tuple[int, ...]]) -> NDArray[Any]:
        """For each tile, the ways to fill what the hands lack from that tile and the later ones."""
        ways = np.zeros((len(allowed) + 1, *self._shape), object)
        ways[(-1, *[1] * len(self._shape))] = 1
        inside: list[Any] = [slice(1, None)] * len(self._shape)
        for tile in reversed(range(len(allowed))):
            ways[tile] = ways[tile + 1]
            for hand in allowed[tile]:
                one_fewer: list[Any] = [*inside[:hand], slice(-1), *inside[hand + 1 :]]
                ways[tile][tuple(inside)] += ways[tile + 1][tuple(one_fewer)]
        return ways.reshape(len(ways), -1)

    def holders(self, ranks: NDArray[Any]) -> NDArray[np.uint8]:
        """The deal of each rank, as a row with the holder of each tile."""
        undealt = len(self._strides)
        holders = np.full((len(self._allowed), len(ranks)), undealt, np.uint8)
        rest, lacking = ranks.astype(self._table.dtype), np.full(len(ranks), self._start)
        for holder, hands, later in zip(holders, self._allowed, self._table[1:], strict=True):
            for hand in hands:
                ways = later[lacking - self._strides[hand]] * (holder == undealt)
                chosen = rest < ways
                holder[chosen] = hand
                lacking -= chosen * self._strides[hand]
                rest -= ways * ~chosen
        return holders.T

    def sample(self, seed: int, start: int, stop: int) -> NDArray[Any]:
        """The ranks of a range of uniform draws. A draw depends only on the seed and its number."""
        # With 64 random bits to spare, the remainder is uniform to one part in 2^64. Philox can
        # start at any block of 256 bits.
        blocks = -(-(self.count.bit_length() + 64) // 256)
        words = np.random.Philox(key=seed, counter=start * blocks).random_raw(
            (stop - start, 4 * blocks)
        )
        numbers = (int.from_bytes(row.tobytes(), "little") for row in words.astype("<u8"))
        return np.array([number % self.count for number in numbers], self._table.dtype)

    def deals_by_holder(self) -> list[list[int]]:
        """For each tile, in how many deals each hand has it, and in how many it is undealt."""
        counts = {}
        for hands in set(self._allowed):  # Tiles that the same hands may have are interchangeable.
            others = self._allowed.copy()
            others.remove(hands)
            ways = self._ways(others)[0]
            counts[hands] = [
                ways[self._start - stride] if hand in hands else 0
                for hand, stride in enumerate(self._strides)
            ] + [ways[self._start]]
        return [counts[hands] for hands in self._allowed]
