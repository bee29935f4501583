"""Gaussian elimination of a banded matrix modulo a prime.

Entry (i, j) is `band[i, j - i + below]`, where `below` and `above` are the matrix's bandwidths.
Row exchanges widen the upper band to `below + above`. Sums are left unreduced until an entry is
next read, which lets the inner loops run in vector lanes: an entry takes at most `below + above`
products before then, so the prime must be under `prime_limit`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO
from dominosweep.jobs.common.kernels.jit import kernel

Indices = NDArray[np.int64]


class Factors(NamedTuple):
    """Room for a factorisation, which can be used for one prime after another."""

    below: int
    band: NDArray[np.uint64]  # The multipliers, each pivot's inverse, and minus U over its pivot.
    pivots: Indices  # The row that each step exchanged with its own.
    last: Indices  # The last column of each row that may not be zero.


def allocate(size: int, below: int, above: int) -> Factors:
    """Room for a matrix of this size and these bandwidths."""
    band = np.empty((size, 2 * below + above + 1), np.uint64)
    return Factors(below, band, np.empty(size, np.int64), np.empty(size, np.int64))


def prime_limit(below: int, above: int) -> int:
    """Below this, the unreduced sums fit 64 bits and a product of two residues fits 62."""
    return 1 << min((64 - (below + above + 2).bit_length()) // 2, 31)


@kernel
def _inverse(value: np.int64, prime: int) -> np.uint64:
    a, b, x, y = int(value), prime, 1, 0
    while b:
        quotient = a // b
        a, b, x, y = b, a - quotient * b, y, x - quotient * y
    return np.uint64(x % prime)


@kernel
def _add_multiple(
    target: NDArray[np.uint64], factor: np.uint64, source: NDArray[np.uint32]
) -> None:
    narrow = np.uint64(np.uint32(factor))
    for index in range(target.size):
        target[index] += narrow * np.uint64(source[index])


@kernel
def factorise(rows: Indices, cols: Indices, values: Indices, prime: int, out: Factors) -> int:
    """The determinant of the matrix with these entries. Unless it is 0, `out` holds the factors."""
    below, band, pivots, last = out
    size, p, determinant = len(band), np.uint64(prime), ONE
    band[:] = 0
    for row in range(size):
        last[row] = row
    for entry in range(rows.size):
        band[rows[entry], cols[entry] - rows[entry] + below] = values[entry] % prime
        last[rows[entry]] = max(last[rows[entry]], cols[entry])
    scaled = np.empty(band.shape[1], np.uint32)
    for step in range(size):
        end, pivot = min(size, step + below + 1), -1
        for row in range(end - 1, step - 1, -1):
            if band[row, step - row + below]:
                band[row, step - row + below] %= p
                pivot = row if band[row, step - row + below] else pivot
        if pivot < 0:
            return 0
        pivots[step] = pivot
        if pivot != step:
            for col in range(step, max(last[step], last[pivot]) + 1):
                here, there = col - step + below, col - pivot + below
                band[step, here], band[pivot, there] = band[pivot, there], band[step, here]
            last[step], last[pivot] = last[pivot], max(last[step], pivot)
            determinant = p - determinant
        determinant = determinant * band[step, below] % p
        band[step, below] = inverse = _inverse(np.int64(band[step, below]), prime)
        span = last[step] - step
        for offset in range(span):
            scaled[offset] = band[step, below + 1 + offset] % p * (p - inverse) % p
            band[step, below + 1 + offset] = scaled[offset]
        for row in range(step + 1, end):
            at = step - row + below
            if band[row, at]:
                _add_multiple(band[row, at + 1 : at + 1 + span], band[row, at], scaled)
                last[row] = max(last[row], last[step])
    return int(np.int64(determinant))


@kernel
def inverse_columns(factors: Factors, prime: int, wanted: Indices) -> NDArray[np.uint32]:
    """The `wanted` columns of the inverse, side by side."""
    below, band, pivots, last = factors
    size, p = len(band), np.uint64(prime)
    sums, solved = (
        np.zeros((size, wanted.size), np.uint64),
        np.zeros((size, wanted.size), np.uint32),
    )
    for index in range(wanted.size):
        sums[wanted[index], index] = ONE
    for step in range(max(wanted.min() - below, 0), size):
        pivot = pivots[step]
        for index in range(wanted.size):
            value = sums[pivot, index]
            if pivot != step:
                sums[pivot, index] = sums[step, index] % p
            solved[step, index] = value % p * band[step, below] % p if value else ZERO
        for row in range(step + 1, min(size, step + below + 1)):
            if band[row, step - row + below]:
                _add_multiple(sums[row], p - band[row, step - row + below], solved[step])
    total = np.empty(wanted.size, np.uint64)
    for step in range(size - 1, -1, -1):
        for index in range(wanted.size):
            total[index] = solved[step, index]
        for offset in range(1, last[step] - step + 1):
            if band[step, below + offset]:
                _add_multiple(total, band[step, below + offset], solved[step + offset])
        for index in range(wanted.size):
            solved[step, index] = total[index] % p
    return solved
