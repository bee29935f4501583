"""Exact integers from their residues modulo word-size primes."""

import math
from collections.abc import Iterator, Sequence

from flint import fmpz


def primes_below(limit: int) -> Iterator[int]:
    """The odd primes below `limit`, largest first."""
    return (n for n in range((limit - 2) | 1, 2, -2) if fmpz(n).is_prime())


class Remainders:
    """The Chinese remainder theorem for one list of primes."""

    def __init__(self, primes: Sequence[int]) -> None:
        self.modulus = math.prod(primes)
        cofactors = [self.modulus // prime for prime in primes]
        self._basis = [c * pow(c, -1, prime) for c, prime in zip(cofactors, primes, strict=True)]

    def combine(self, residues: Sequence[int]) -> int:
        """The integer nearest to zero that has these residues."""
        value = sum(r * b for r, b in zip(residues, self._basis, strict=True)) % self.modulus
        return value - self.modulus if 2 * value > self.modulus else value
