"""The terms of McKay and Robinson's roots-of-unity formula for Eulerian circuits of K_v.

The formula averages over v variables, each an m-th root of unity. A term depends only on how many
variables equal each root, and turning all those counts round the circle changes it by a known
factor. So a term here is a *support*, the set of roots in use, one for each class under rotation,
with a *composition* of v into positive counts for them. Terms are numbered by the support's size,
then its bit mask, then the composition in lexicographic order.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from flint import fmpz
from numpy.typing import NDArray

from dominosweep.jobs.common.numbers.modular import Remainders
from dominosweep.pipeline.errors import RunFailed

PRIME_LIMIT = 1 << 48
"""A sum of 63 residues, each at most p/2 in size, is then exact in Float64."""


def order_of(values: int) -> int:
    """The order m of the roots: the least odd number above (v - 1) / 2."""
    return 2 * ((values + 1) // 4) + 1


@dataclass(frozen=True)
class Supports:
    """One bit mask for each class of supports, and the number of its first term."""

    masks: NDArray[np.int64]
    firsts: NDArray[np.int64]
    terms: int


@cache
def supports_of(values: int) -> Supports:
    """The supports that are the least of their rotations, and so hold root 0."""
    order = order_of(values)
    masks = np.arange(1, 1 << order, 2)
    for turn in range(1, order):
        masks = masks[masks <= (masks >> turn | masks << (order - turn)) & ((1 << order) - 1)]
    masks = masks[np.argsort(np.bitwise_count(masks), kind="stable")]
    compositions = np.array([math.comb(values - 1, size) for size in range(order)])
    ends = np.cumsum(compositions[np.bitwise_count(masks) - 1])
    return Supports(masks, np.concatenate([[0], ends[:-1]]), int(ends[-1]))


def counts_of(values: int, term: int) -> list[int]:
    """How many variables equal each root, in the term with this number."""
    supports, order = supports_of(values), order_of(values)
    index = int(np.searchsorted(supports.firsts, term, "right")) - 1
    roots = [root for root in range(order) if int(supports.masks[index]) >> root & 1]
    counts, rank, left = [0] * order, term - int(supports.firsts[index]), values
    for after, root in zip(range(len(roots) - 1, 0, -1), roots, strict=False):
        counts[root] = 1
        while rank >= (skipped := math.comb(left - counts[root] - 1, after - 1)):
            rank -= skipped
            counts[root] += 1
        left -= counts[root]
    counts[roots[-1]] = left
    return counts


def root_of_unity(order: int, prime: int) -> int:
    """The least residue whose multiplicative order is `order`."""
    for base in itertools.count(1):
        root = pow(base, (prime - 1) // order, prime)
        powers = [pow(root, k, prime) for k in range(order)]
        if len(set(powers)) == order:
            break
    return min(power for k, power in enumerate(powers) if math.gcd(k, order) == 1)


def bound_on_sum(values: int) -> int:
    """A proven bound on the terms' sum, which counts regular tournaments with a tree into a root.

    Choose the arcs vertex by vertex: a vertex with j edges still free must direct a fixed number
    of them outwards, in at most C(j, j // 2) ways. A regular tournament's Laplacian is normal, so
    the squared moduli of its v - 1 non-zero eigenvalues add up to v d (d + 1), where d is
    (v - 1) / 2. Their product is v times the number of trees, and by the inequality of the means
    is at most (v (d + 1) / 2)^d.
    """
    half = values // 2
    tournaments = math.prod(math.comb(free, free // 2) for free in range(values))
    return tournaments * int((values * (half + 1)) ** half // (2**half * values))


def is_usable(values: int, prime: int) -> bool:
    """Whether the formula can be evaluated modulo this number."""
    in_range = values < prime < PRIME_LIMIT
    return in_range and (prime - 1) % order_of(values) == 0 and bool(fmpz(prime).is_prime())


@cache
def primes_for(values: int) -> tuple[int, ...]:
    """The largest usable primes: enough for their product to pass the bound, and one spare."""
    step = 2 * order_of(values)
    candidates = range((PRIME_LIMIT - 2) // step * step + 1, 0, -step)
    usable: Iterator[int] = (number for number in candidates if is_usable(values, number))
    primes: list[int] = []
    while math.prod(primes[:-1]) <= bound_on_sum(values) or len(primes) < 2:
        primes.append(next(usable))
    return tuple(primes)


def circuits_from(values: int, primes: Sequence[int], sums: Sequence[int]) -> int:
    """The directed Eulerian circuits of K_v, from the sum of all terms modulo each prime.

    All primes but the last fix the number, and the last must agree with it.
    """
    remainders = Remainders(primes[:-1])
    total = remainders.combine(sums[:-1]) % remainders.modulus
    if (total - sums[-1]) % primes[-1] or total > bound_on_sum(values):
        raise RunFailed(
            f"The residues disagree with the spare prime {primes[-1]}, so one of them is wrong. "
            "Find it with: dominosweep verify"
        )
    return total * int(math.factorial(values // 2 - 1) ** values)
