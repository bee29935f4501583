"""The spaces of deals: all of a set, one of each class, or a seeded sample."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from dominosweep.jobs.games.play import classes
from dominosweep.jobs.games.play.classes import MAX_DEALT, MAX_DOUBLE
from dominosweep.jobs.games.play.rules import Rules, Score

MAX_CLASS_DOUBLE = 7
MAX_DEALS = 1 << 62
HAND_COLUMNS = [f"hand_{player}" for player in range(1, 5)]


def bracketed(tiles: Iterable[tuple[object, object]]) -> str:
    """Tiles as a column has them, like [1|2] [2|3]. A spreadsheet would take 1-2 for a date."""
    return " ".join(f"[{a}|{b}]" for a, b in tiles)


def bounded_part_size(items: int, largest: int) -> int:
    """Aim for 32 parts, but none above `largest` items, or so small that it is mostly overhead."""
    return max(min(items // 32, largest), largest // 128, 1)


class MaySample(BaseModel, frozen=True):
    """Parameters whose `sample` and `seed` are stored with a run only if it is a sample."""

    @model_serializer(mode="wrap")
    def _only_what_applies(self, handler: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = handler(self)
        return {k: v for k, v in fields.items() if fields["sample"] or k not in ("sample", "seed")}


class Deals(MaySample, frozen=True):
    """The parameters of the `deals` job, and the deal that each item stands for.

    An item is a draw of the sample, or else a first hand and a rank among the other hands.
    Where pips do not matter, there is one first hand of each class, and an item has a row only if
    its deal is the greatest of its own class.
    """

    double: int = Field(ge=1, le=MAX_DOUBLE, description="the set's highest value")
    hand_size: int = Field(ge=1, description=f"tiles in each hand; at most {MAX_DEALT} in all")
    players: int = Field(2, description="2, or 4 in two partnerships")
    rules: Rules = Field("strict", description="as in game solve")
    score: Score = Field("outcome", description="points need block rules")
    sample: int | None = Field(None, ge=1, le=10**13, description="so many random deals")
    seed: int = Field(0, ge=0, lt=2**63, description="fixes the sample")

    @model_validator(mode="after")
    def _can_be_swept(self) -> Self:
        asked = f"players={self.players}, hand_size={self.hand_size}"
        if self.players not in (2, 4):
            raise ValueError(f"players={self.players}: it should be 2, or 4 for two partnerships")
        if self.dealt > self.tiles:
            raise ValueError(
                f"{asked} needs {self.dealt} tiles, but double={self.double} has {self.tiles}"
            )
        if self.dealt > MAX_DEALT:
            raise ValueError(f"{asked} deals {self.dealt} tiles; the limit is {MAX_DEALT}")
        if self.score == "points" and self.rules != "block":
            raise ValueError(f"score=points needs rules=block, not {self.rules}")
        if self.sample:
            return self
        if self.seed:
            raise ValueError("seed applies only to a sample. Add sample=N")
        if self.by_class and self.double > MAX_CLASS_DOUBLE:
            raise ValueError(
                f"double={self.double}: classes are listed up to double={MAX_CLASS_DOUBLE}. "
                "Add sample=N"
            )
        if (deals := self.ways(0)) > MAX_DEALS:
            raise ValueError(f"{asked} gives {deals:.1e} deals; the limit is 2^62. Add sample=N")
        return self

    @property
    def tiles(self) -> int:
        """How many tiles the set has."""
        return math.comb(self.double + 2, 2)

    @property
    def dealt(self) -> int:
        """How many tiles all the hands have together."""
        return self.players * self.hand_size

    @property
    def by_class(self) -> bool:
        """Whether one deal stands for all its relabellings."""
        return self.rules != "block" and self.sample is None

    def ways(self, known: int) -> int:
        """How many deals share their first `known` hands."""
        seats, size = range(known, self.players), self.hand_size
        return math.prod(math.comb(self.tiles - seat * size, size) for seat in seats)

    def size(self) -> int:
        """How many items there are."""
        if self.by_class:
            return len(classes.first_hands(self.double, self.hand_size)) * self.ways(1)
        return self.sample or self.ways(0)

    def part_size(self) -> int:
        """How many items make a part."""
        # Two more tiles about double the work of a deal, and passing makes it eight times as much.
        exponent = (26 if self.rules == "block" else 29) - self.dealt // 2
        return bounded_part_size(self.size(), largest=1 << min(max(exponent, 0), 20))

    def label(self) -> str:
        """The parameters as they appear in a run's default name."""
        rules = self.rules + ("_points" if self.score == "points" else "")
        sample = f"_sample_{self.sample}_seed_{self.seed}" if self.sample else ""
        return f"double_{self.double}_{self.players}x{self.hand_size}_{rules}{sample}"

    def random_words(self, first: int, count: int) -> NDArray[np.uint64]:
        """For each draw, a random word for each tile. Sorting by them shuffles the set."""
        blocks = -(-self.tiles // 4)  # Philox can start at any block of four words.
        words = np.random.Philox(key=self.seed, counter=first * blocks).random_raw(
            count * blocks * 4
        )
        return words.reshape(count, -1)[:, : self.tiles]

    def deals(self, start: int, stop: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The deals of a range of items that have a row, and the weight of each."""
        from dominosweep.jobs.games.kernels.deal_kernels import class_sizes, unrank

        shape = (stop - start, self.players, self.hand_size)
        weights = np.ones(stop - start, np.int64)
        if self.sample:
            order = np.argsort(self.random_words(start, stop - start), kind="stable")
            return np.sort(order[:, : self.dealt].reshape(shape)).astype(np.uint8), weights
        deals, ranks = np.zeros(shape, np.uint8), np.arange(start, stop)
        counts = range(self.hand_size + 1)
        choose = np.array([[math.comb(n, k) for k in counts] for n in range(self.tiles + 1)])
        if not self.by_class:
            unrank(ranks, 0, self.tiles, choose, deals)
            return deals, weights
        firsts = classes.first_hands(self.double, self.hand_size)[ranks // self.ways(1)]
        _, numbers = np.nonzero((firsts[:, None] >> np.arange(self.tiles)) & 1)
        deals[:, 0] = numbers.reshape(len(deals), -1)
        unrank(ranks % self.ways(1), 1, self.tiles, choose, deals)
        class_sizes(deals, classes.relabellings(self.double), weights)
        return deals[weights > 0], weights[weights > 0]
