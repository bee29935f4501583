"""The cards that a valid deck lacks.

In a full deck every two symbols are together on exactly one card. So a lost card is a set of
symbols of which no two are together yet: a clique in the graph of pairs that are apart. A card is
named only when it is the one clique through some pair, so every completion must have it. While
fewer cards are lost than a card has symbols, some symbol is on just one of them, and no search is
needed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from dominosweep.jobs.dobble.decks.orders import MAX_ORDER, Existence, existence, full_size

Completion = Literal["full", "found", "undetermined", "impossible"]

MAX_MISSING = 100
_MAX_STEPS = 2_000_000


class _TooHard(Exception):
    """The search has used up its steps."""


def _members(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


@dataclass
class _Graph:
    """For each symbol, the symbols that it is apart from, as bits."""

    apart: list[int]
    steps: int = 0

    def join(self, members: Sequence[int]) -> None:
        """Record a card: its symbols are no longer apart."""
        others = ~sum(1 << member for member in members)
        for member in members:
            self.apart[member] &= others

    def cliques(self, chosen: int, candidates: int, size: int) -> Iterator[int]:
        """Each clique of `size` that has all of `chosen`, and the rest from `candidates`."""
        stack = [(chosen, candidates)]
        while stack:
            chosen, candidates = stack.pop()
            needed = size - chosen.bit_count()
            if needed == 0:
                yield chosen
            if not 0 < needed <= candidates.bit_count():
                continue
            self.steps += candidates.bit_count()
            if self.steps > _MAX_STEPS:
                raise _TooHard
            degrees = {m: (self.apart[m] & candidates).bit_count() for m in _members(candidates)}
            if hopeless := sum(1 << m for m, degree in degrees.items() if degree < needed - 1):
                stack.append((chosen, candidates ^ hopeless))
            elif len(degrees) == needed:
                yield chosen | candidates
            else:
                member = min(degrees, key=degrees.__getitem__)
                stack.append((chosen, candidates ^ 1 << member))
                stack.append((chosen | 1 << member, candidates & self.apart[member]))

    def forced_card(self, size: int) -> list[int] | None:
        """The only card through some pair; an empty one if a pair has none; else None."""
        for a in sorted(range(len(self.apart)), key=lambda member: self.apart[member].bit_count()):
            for b in _members(self.apart[a]):
                common = self.apart[a] & self.apart[b]
                found = list(islice(self.cliques(1 << a | 1 << b, common, size), 2))
                if len(found) < 2:
                    return list(_members(sum(found)))
        return None


def complete(cards: Sequence[Sequence[int]]) -> tuple[Completion, list[list[int]]]:
    """Whether a valid deck, with symbols from 0, completes to a full one, and the cards that do it.

    A symbol that was lost with all of its cards gets the next number.

    >>> complete([[0, 2, 4], [1, 3, 4], [0, 3, 5], [1, 2, 5], [0, 1, 6]])
    ('found', [[2, 3, 6], [4, 5, 6]])
    """
    size, uses = len(cards[0]), Counter(chain.from_iterable(cards))
    total = full_size(size - 1)
    if (
        size < 2
        or len(uses) > total
        or max(uses.values()) > size
        or existence(size - 1) in (Existence.BRUCK_RYSER, Existence.COMPUTER_SEARCH)
    ):
        return "impossible", []
    if len(cards) == total:
        return "full", []
    # If two symbols are on no card, swapping them gives a second completion.
    if len(uses) < total - 1 or total - len(cards) > MAX_MISSING or size > MAX_ORDER + 1:
        return "undetermined", []
    short = [symbol for symbol in range(total) if uses[symbol] < size]
    place = {symbol: index for index, symbol in enumerate(short)}
    graph = _Graph([(1 << len(short)) - 1] * len(short))
    for card in [*cards, *([symbol] for symbol in short)]:
        graph.join([place[symbol] for symbol in card if symbol in place])
    missing = []
    for _ in range(total - len(cards)):
        try:
            members = graph.forced_card(size)
        except _TooHard:
            members = None
        if not members:
            return "undetermined" if members is None else "impossible", []
        graph.join(members)
        missing.append([short[member] for member in members])
    # No pair of symbols is on two cards, so by counting, each is on one: the deck is a plane.
    return "found", sorted(missing)
