"""Everything that is wrong with a deck, and what a right one lacks."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Literal

import numpy as np

from dominosweep.jobs.common.text.arguments import is_collection, items_of
from dominosweep.jobs.dobble.decks.completion import Completion, complete
from dominosweep.jobs.dobble.decks.pairs import Progress, bad_partners
from dominosweep.pipeline.errors import BadInput

MAX_CARDS = 70_000
MAX_CARD_SIZE = 1_000
MAX_LISTED = 1_000
LOST_SYMBOL = "(new symbol)"

Symbols = tuple[Hashable, ...]


@dataclass(frozen=True)
class DeckCheck:
    """The verdict on a deck. Cards are numbered from 1."""

    card_count: int
    symbol_count: int
    symbols_per_card: int
    """The commonest size of a card."""
    bad_pairs: int
    """How many pairs of cards share no symbol, or several."""
    pairs: list[tuple[int, int, Symbols]]
    """The first 1,000 of those pairs, each with the symbols that it shares."""
    repeated_symbols: dict[int, Symbols]
    """The symbols that a card has more than once."""
    uneven_cards: dict[int, int]
    """The size of each card that differs from the commonest."""
    common_symbols: Symbols
    """Symbols that are on every one of three or more cards, which leaves no game."""
    completion: Completion | Literal["invalid"]
    missing_cards: list[Symbols]
    """The cards that make the deck full, when `completion` is `found`."""

    @property
    def valid(self) -> bool:
        """Whether the deck has none of the four faults."""
        return self.completion != "invalid"


def check_deck(
    cards: Iterable[Iterable[Hashable]], *, progress: Progress | None = None
) -> DeckCheck:
    """Check that every two cards of a deck share exactly one symbol.

    Parameters
    ----------
    cards : a list of symbols for each card. They may be numbers, words or other hashable values.
    progress : called from time to time with the share of the work that is done.

    Returns
    -------
    The deck's faults; or, if it has none, the cards that would make it full.

    Examples
    --------
    >>> check_deck([[1, 2, 3], [1, 4, 5], [2, 3, 4]]).pairs
    [(1, 3, (2, 3))]
    """
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    deck, sizes, repeated = [], [], {}
    expected = "a list of cards, each a list of symbols. For a file, use read_deck"
    for place, card in enumerate(items_of(cards, expected), 1):
        symbols = _symbols_of(card, place)
        try:
            distinct = dict.fromkeys(symbols)
        except TypeError:
            raise BadInput(f"Card {place} is {symbols!r:.40}. Use numbers or words.") from None
        if len(distinct) < len(symbols):
            repeated[place] = tuple(each for each, times in Counter(symbols).items() if times > 1)
        deck.append(list(map(numbers.__getitem__, distinct)))
        sizes.append(len(symbols))
    if len(deck) < 2:
        raise BadInput(f"A deck needs at least two cards, one to a line, and this has {len(deck)}.")
    for symbol in numbers:
        if symbol is None or (not isinstance(symbol, str) and str(symbol) in ("nan", "<NA>")):
            raise BadInput(
                f"{symbol!r} is a missing value, not a symbol. Leave it out of its card."
            )
    names = [*numbers, LOST_SYMBOL]

    def named(symbols: Iterable[int]) -> Symbols:
        return tuple(names[symbol] for symbol in symbols)

    flat = np.fromiter(chain.from_iterable(deck), np.int32)
    bad = bad_partners(flat, np.array(list(map(len, deck))), progress).sum(axis=1)
    pairs = islice(_bad_pairs(deck, flat, np.flatnonzero(bad).tolist()), MAX_LISTED)
    [(usual, _)] = Counter(sizes).most_common(1)
    uneven = {place: size for place, size in enumerate(sizes, 1) if size != usual}
    common = named(np.flatnonzero(np.bincount(flat) == len(deck))) if len(deck) > 2 else ()
    completed = None if bad.any() or repeated or uneven or common else complete(deck)
    return DeckCheck(
        card_count=len(deck),
        symbol_count=len(numbers),
        symbols_per_card=usual,
        bad_pairs=int(bad.sum()),
        pairs=[(a + 1, b + 1, named(shared)) for a, b, shared in pairs],
        repeated_symbols=repeated,
        uneven_cards=uneven,
        common_symbols=common,
        completion=completed[0] if completed else "invalid",
        missing_cards=list(map(named, completed[1])) if completed else [],
    )


def _symbols_of(card: Iterable[Hashable], place: int) -> list[Hashable]:
    if place > MAX_CARDS:
        raise BadInput(f"The deck has more than the limit of {MAX_CARDS:,} cards.")
    if not is_collection(card):
        raise BadInput(f"Card {place} is {card!r:.40}. Give each card as a list of symbols.")
    symbols = list(islice(card, MAX_CARD_SIZE + 1))
    if not 0 < len(symbols) <= MAX_CARD_SIZE:
        raise BadInput(f"Card {place} must have from 1 to the limit of {MAX_CARD_SIZE:,} symbols.")
    return symbols


def _bad_pairs(
    deck: list[list[int]], flat: np.ndarray, suspects: list[int]
) -> Iterator[tuple[int, int, list[int]]]:
    """The bad pairs whose earlier card is a suspect, with what they share."""
    if not suspects:
        return
    holders = np.repeat(np.arange(len(deck), dtype=np.int32), list(map(len, deck)))
    holders, uses = holders[np.argsort(flat)], np.bincount(flat)
    ends = np.cumsum(uses)
    for a in suspects:
        met = np.concatenate([holders[ends[s] - uses[s] : ends[s]] for s in deck[a]])
        for b in np.flatnonzero(np.bincount(met, minlength=len(deck))[a + 1 :] != 1) + a + 1:
            other = set(deck[b])
            yield a, int(b), [symbol for symbol in deck[a] if symbol in other]
