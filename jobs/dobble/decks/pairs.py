"""The bad pairs of a deck: two cards that share no symbol, or several."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.dobble.reference import plain
from dominosweep.pipeline.errors import BadInput

Progress = Callable[[float], None]

MAX_MATCHES = 10**10
_WORTH_A_KERNEL = 10**9
"""If cards times all their symbols is less, plain Python finishes before Numba would load."""


def bad_partners(
    symbols: NDArray[np.integer], sizes: NDArray[np.int64], progress: Progress | None = None
) -> NDArray[np.int64]:
    """A row for each card: the later cards that share no symbol with it, and that share several.

    `symbols` holds the cards end to end, with no symbol twice on a card.
    """
    if len(sizes) * len(symbols) < _WORTH_A_KERNEL:
        cards = [card.tolist() for card in np.split(symbols, np.cumsum(sizes)[:-1])]
        return np.array(list(plain.bad_partners(cards)))
    uses = np.bincount(symbols)
    if (matches := int((uses * (uses - 1) // 2).sum())) > MAX_MATCHES:
        raise BadInput(
            f"The {len(sizes):,} cards match in {matches:,} ways, far more than once a pair, so "
            f"they are no deck. The limit for naming the pairs is {MAX_MATCHES:,}: check fewer."
        )
    from dominosweep.jobs.dobble.kernels import pair_kernels

    batches, left = [], len(sizes)
    for batch in pair_kernels.bad_partners(symbols, sizes):
        batches.append(batch)
        left -= len(batch)
        if progress:
            progress(1 - (left / len(sizes)) ** 2)
    return np.concatenate(batches)
