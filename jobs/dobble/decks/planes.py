"""The two constructions of a full deck. They differ only in their arithmetic.

Symbol `x * q + y` is the point (x, y), symbol `q * q + m` is the direction of slope m, and the last
symbol is the vertical direction. Card `m * q + b` is the line y = m x + b with its direction. The q
vertical lines follow, and last the card of all directions.
"""

from dataclasses import dataclass

import numpy as np
from flint import fq_default_ctx
from numpy.typing import NDArray

from dominosweep.jobs.dobble.decks.orders import full_size, prime_power

Table = NDArray[np.int32]


@dataclass(frozen=True)
class Arithmetic:
    """Tables of sums and products of the numbers below an order."""

    plus: Table
    times: Table


def modular(order: int) -> Arithmetic:
    """The integers modulo `order`: the `shift` construction, which is right only for a prime."""
    numbers = np.arange(order, dtype=np.int32)
    return Arithmetic((numbers[:, None] + numbers) % order, numbers[:, None] * numbers % order)


def field(order: int) -> Arithmetic:
    """GF(order). An element's number has its polynomial's coefficients as digits."""
    power = prime_power(order)
    if power is None:
        raise ValueError(f"There is no field of order {order}.")
    prime, degree = power
    context, places = fq_default_ctx(prime, degree), prime ** np.arange(degree)
    digits = np.arange(order)[:, None] // places % prime
    elements = [context(each) for each in digits.tolist()]
    basis = [elements[place] for place in places]
    # Multiplying by an element is linear, so its products with a basis give all the others.
    maps = np.array([[list(map(int, (a * b).to_list())) for b in basis] for a in elements])
    plus, times = (digits[:, None] + digits) % prime @ places, digits @ maps % prime @ places
    return Arithmetic(plus.astype(np.int32), times.astype(np.int32))


def lines(arithmetic: Arithmetic) -> Table:
    """The cards, a row each, with symbols from 0. They are not checked here.

    >>> lines(modular(2)).tolist()
    [[0, 2, 4], [1, 3, 4], [0, 3, 5], [1, 2, 5], [0, 1, 6], [2, 3, 6], [4, 5, 6]]
    """
    q = len(arithmetic.plus)
    numbers, cards = np.arange(q, dtype=np.int32), np.empty((full_size(q), q + 1), np.int32)
    for slope in range(q):
        block = cards[slope * q : (slope + 1) * q]
        block[:, :q] = numbers * q + arithmetic.plus[:, arithmetic.times[slope]]
        block[:, q] = q * q + slope
    cards[q * q :, :q] = np.arange(q * q + q).reshape(q + 1, q)
    cards[q * q :, q] = q * q + q
    return cards


def spread_out(arithmetic: Arithmetic) -> Table:
    """The cards' numbers, ordered so that the first n cards use the symbols evenly, for any n.

    For each c in turn come the lines y = m x + m^2 + c. A quadratic has at most two roots, so no
    symbol is on three of them.
    """
    q = len(arithmetic.plus)
    sloped = np.arange(q) * q + arithmetic.plus[:, arithmetic.times.diagonal()]
    return np.concatenate([sloped.ravel(), np.arange(q * q, full_size(q))]).astype(np.int32)
