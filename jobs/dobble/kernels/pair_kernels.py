"""How many symbols every two cards share, at one addition for each symbol shared."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel

Numbers = NDArray[np.int64]
Indices = NDArray[np.uint32]

_STEPS_A_CALL = 200_000_000


@kernel
def _list_holders(symbols: Indices, starts: Numbers, cursors: Numbers, holders: Indices) -> None:
    """Write to `holders` the cards that have each symbol, in order, from the symbol's cursor on."""
    for card in range(starts.size - 1):
        for entry in range(starts[card], starts[card + 1]):
            holders[cursors[symbols[entry]]] = card
            cursors[symbols[entry]] += 1


@kernel
def _count(
    symbols: Indices,
    starts: Numbers,
    cursors: Numbers,
    ends: Numbers,
    holders: Indices,
    shared: NDArray[np.uint16],
    first: int,
    counts: Numbers,
) -> None:
    """Write to `counts` the rows of `bad_partners` for the cards from `first` on.

    Invariant: a symbol's cursor is on the first of its cards that is not yet counted. That is the
    current card, so the holders after the cursor are exactly the later cards with that symbol.
    """
    for row in range(len(counts)):
        card = first + row
        for entry in range(starts[card], starts[card + 1]):
            symbol = symbols[entry]
            cursors[symbol] += 1
            for slot in range(np.uint64(cursors[symbol]), np.uint64(ends[symbol])):
                shared[holders[slot]] += 1
        none = several = 0
        for other in range(np.uint64(card + 1), np.uint64(shared.size)):
            none += int(shared[other] == 0)
            several += int(shared[other] > 1)
            shared[other] = 0
        counts[row, 0], counts[row, 1] = none, several


def bad_partners(symbols: NDArray[np.integer], sizes: Numbers) -> Iterator[Numbers]:
    """A row for each card: the later cards that share no symbol with it, and that share several.

    `symbols` holds the cards end to end, with no symbol twice on a card. Rows come in batches.
    """
    flat, starts = symbols.astype(np.uint32), np.concatenate([[0], np.cumsum(sizes)])
    uses = np.bincount(flat)
    ends, holders = np.cumsum(uses), np.empty_like(flat)
    _list_holders(flat, starts, ends - uses, holders)
    cursors, shared = ends - uses, np.zeros(len(sizes), np.uint16)
    batch = max(_STEPS_A_CALL // int(sizes.max() * uses.max() + len(sizes)), 1)
    for first in range(0, len(sizes), batch):
        counts = np.empty((min(batch, len(sizes) - first), 2), np.int64)
        _count(flat, starts, cursors, ends, holders, shared, first, counts)
        yield counts
