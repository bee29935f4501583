"""For which orders a projective plane exists. A full deck of order q has q + 1 symbols a card."""

import math
from enum import StrEnum

from flint import fmpz

MAX_ORDER = 256


class Existence(StrEnum):
    """What is known about the planes of one order."""

    EXISTS = "exists"
    BRUCK_RYSER = "bruck_ryser"
    COMPUTER_SEARCH = "computer_search"
    OPEN = "open"


def full_size(order: int) -> int:
    """How many cards a full deck has, and also how many symbols."""
    return order * order + order + 1


def prime_power(order: int) -> tuple[int, int] | None:
    """The prime and the exponent, if the order is a power of a prime."""
    factors = fmpz(order).factor()
    return (int(factors[0][0]), int(factors[0][1])) if len(factors) == 1 else None


def existence(order: int) -> Existence:
    """What is known about the planes of this order. Order 1, the triangle, counts as a plane.

    >>> [str(existence(order)) for order in (6, 9, 10, 12)]
    ['bruck_ryser', 'exists', 'computer_search', 'open']
    """
    if order == 1 or prime_power(order):
        return Existence.EXISTS
    rests = (order - a * a for a in range(math.isqrt(order) + 1))
    if order % 4 in (1, 2) and not any(math.isqrt(rest) ** 2 == rest for rest in rests):
        return Existence.BRUCK_RYSER
    return Existence.COMPUTER_SEARCH if order == 10 else Existence.OPEN


def buildable_order(order: int) -> int:
    """The largest order, up to this one, whose plane we can build."""
    return next(q for q in range(order, 0, -1) if existence(q) is Existence.EXISTS)


def explanation(order: int) -> str:
    """Whether a full deck of this order exists, and why, as a sentence."""
    deck = f"full deck of {full_size(order):,} cards with {order + 1} symbols each"
    return {
        Existence.EXISTS: f"A {deck} exists.",
        Existence.BRUCK_RYSER: f"No {deck} exists: the Bruck-Ryser theorem rules out order "
        f"{order}, which is {order % 4} mod 4 and not a sum of two squares.",
        Existence.COMPUTER_SEARCH: f"No {deck} exists: a computer search ruled out order "
        f"{order} in 1989.",
        Existence.OPEN: f"No {deck} is known: order {order} is not a prime power, and whether "
        "it has a plane is an open problem.",
    }[existence(order)]
