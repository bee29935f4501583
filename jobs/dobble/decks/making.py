"""Making the largest deck that we can build, or some of its cards. Every deck is checked."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from dominosweep.jobs.dobble.decks import planes
from dominosweep.jobs.dobble.decks.orders import MAX_ORDER, buildable_order, explanation, full_size
from dominosweep.jobs.dobble.decks.pairs import Progress, bad_partners
from dominosweep.pipeline.errors import BadInput, RunFailed, note

MAX_SYMBOLS = MAX_ORDER + 1


@dataclass(frozen=True)
class Deck:
    """Checked cards, a row each, with symbols from 0. `lines` numbers them as `planes` does."""

    cards: planes.Table
    order: int
    lines: planes.Table

    @property
    def symbol_count(self) -> int:
        """How many different symbols there are."""
        return int(self.cards.max()) + 1


def make_deck(symbols: int, cards: int | None = None) -> list[list[int]]:
    """A Dobble deck: every two cards share exactly one symbol.

    If `symbols` - 1 is a prime power, the cards are the lines of the projective plane of that
    order. Otherwise the deck is the largest that a smaller plane gives, and a note says why.

    Parameters
    ----------
    symbols : how many are on each card, from 2 to 257.
    cards : how many cards to make, at least 3. By default, all.

    Returns
    -------
    A list of symbols, numbered from 1, for each card. Every pair of cards has been checked.

    Examples
    --------
    >>> make_deck(3)
    [[1, 3, 5], [2, 4, 5], [1, 4, 6], [2, 3, 6], [1, 2, 7], [3, 4, 7], [5, 6, 7]]
    """
    numbered: list[list[int]] = (build(symbols, cards).cards + 1).tolist()
    return numbered


def build(symbols: int, cards: int | None = None, progress: Progress | None = None) -> Deck:
    """The deck for `make_deck`. A smaller plane's cards are filled up with unshared symbols."""
    if not isinstance(symbols, Integral) or not 2 <= symbols <= MAX_SYMBOLS:
        raise BadInput(
            f"Cannot make cards of {symbols!r} symbols: choose from 2 to the limit, {MAX_SYMBOLS}."
        )
    order = buildable_order(int(symbols) - 1)
    most, own = full_size(order), symbols - 1 - order
    why = f"{explanation(int(symbols) - 1)} " if own else ""
    if cards is not None and (not isinstance(cards, Integral) or not 3 <= cards <= most):
        raise BadInput(
            f"Cannot make {cards!r} cards of {symbols} symbols. {why}Choose from 3 to {most:,}."
        )
    arithmetic = planes.field(order) if order > 1 else planes.modular(1)
    lines = np.sort(planes.spread_out(arithmetic)[:cards])
    table = planes.lines(arithmetic)[lines]
    used = np.bincount(table.ravel()) > 0
    table = (np.cumsum(used, dtype=np.int32) - 1)[table]
    extra = used.sum() + np.arange(len(table) * own).reshape(len(table), own)
    table = np.hstack([table, extra], dtype=np.int32)
    _require_valid(table, progress)
    if own:
        note(
            f"{why}The largest deck that we can build has {most:,} cards: the full deck of "
            f"{order + 1} symbols a card, and on each card {own} more of its own."
        )
    return Deck(table, order, lines)


def _require_valid(table: planes.Table, progress: Progress | None) -> None:
    count, size = table.shape
    if (
        (np.diff(np.sort(table)) == 0).any()
        or np.bincount(table.ravel()).max() == count
        or bad_partners(table.ravel(), np.full(count, size), progress).any()
    ):
        raise RunFailed(
            f"The deck of {count:,} cards with {size} symbols failed its check, and is withheld. "
            "This is a fault in dominosweep or python-flint."
        )


def require_enough(deck: Deck, available: int, noun: str, source: str) -> None:
    """Refuse too few words or pictures, and name the largest full deck that they do allow."""
    if available >= deck.symbol_count:
        return
    order = max((q for q in range(1, MAX_ORDER + 1) if full_size(q) <= available), default=0)
    remedy = f"Add {deck.symbol_count - available:,} more"
    if order:
        order = buildable_order(order)
        remedy += (
            f", or make the largest full deck that they allow: --symbols {order + 1}, "
            f"with {full_size(order):,} cards"
        )
    raise BadInput(
        f"{len(deck.cards):,} cards of {deck.cards.shape[1]} symbols need {deck.symbol_count:,} "
        f"different {noun}, and {source} has {available:,}. "
        f"{remedy}{'.' if order else '; even the smallest deck needs 3.'}"
    )
