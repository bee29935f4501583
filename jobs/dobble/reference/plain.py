"""Decks in plain Python, sharing nothing with the arrays, the kernels or python-flint."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

Point = tuple[int | str, int | str]
Tables = tuple[list[list[int]], list[list[int]]]


def bad_partners(cards: Sequence[Collection[Hashable]]) -> Iterator[tuple[int, int]]:
    """For each card, how many later cards share no symbol with it, and how many share several."""
    holders: dict[Hashable, int] = defaultdict(int)  # A set of cards, as the bits of an integer.
    for number, card in enumerate(cards):
        for symbol in card:
            holders[symbol] |= 1 << number
    for number, card in enumerate(cards):
        once = twice = 0
        for symbol in set(card):
            twice |= once & holders[symbol]
            once |= holders[symbol]
        later = len(cards) - number - 1
        yield later - (once >> number + 1).bit_count(), (twice >> number + 1).bit_count()


def prime_factors(number: int) -> list[int]:
    """The prime factors, with repeats, by trial division."""
    least = next((d for d in range(2, number + 1) if number % d == 0), None)
    return [] if least is None else [least, *prime_factors(number // least)]


def existence(order: int) -> str:
    """What is known of the order. In a sum of two squares, primes 3 mod 4 have even powers."""
    factors = prime_factors(order)
    if len(set(factors)) == 1:
        return "exists"
    if order % 4 in (1, 2) and any(p % 4 == 3 and factors.count(p) % 2 for p in factors):
        return "bruck_ryser"
    return "computer_search" if order == 10 else "open"


def modular(order: int) -> Tables:
    """Sums and products of the integers modulo `order`."""
    numbers = range(order)
    plus = [[(a + b) % order for b in numbers] for a in numbers]
    return plus, [[a * b % order for b in numbers] for a in numbers]


def field(order: int) -> Tables:
    """Sums and products of GF(order), modulo the first primitive polynomial found."""
    factors = prime_factors(order)
    prime, vectors = factors[0], list(itertools.product(range(factors[0]), repeat=len(factors)))
    number = {vector: index for index, vector in enumerate(vectors)}

    def added(u: Sequence[int], v: Sequence[int], times: int = 1) -> tuple[int, ...]:
        return tuple((a + times * b) % prime for a, b in zip(u, v, strict=True))

    for rule in vectors:
        powers = [vectors[1]]
        for _ in range(order - 1):
            powers.append(added((*powers[-1][1:], 0), rule, powers[-1][0]))
        if powers.pop() == powers[0] and len(set(powers)) == order - 1:
            break
    times = [[0] * order for _ in vectors]
    for (i, u), (j, v) in itertools.product(enumerate(powers), repeat=2):
        times[number[u]][number[v]] = number[powers[(i + j) % (order - 1)]]
    return [[number[added(u, v)] for v in vectors] for u in vectors], times


def lines(tables: Tables) -> list[list[Point]]:
    """Every line, with its points and its direction, and the line of all directions."""
    plus, times = tables
    numbers = range(len(plus))
    points: list[list[Point]] = [[(x, y) for y in numbers] for x in numbers]
    vertical: Point = ("slope", "vertical")
    slopes: list[Point] = [("slope", m) for m in numbers]
    sloped = [
        [*(points[x][plus[times[m][x]][b]] for x in numbers), slopes[m]]
        for m in numbers
        for b in numbers
    ]
    return [*sloped, *([*line, vertical] for line in (*points, slopes))]
