"""Counting and drawing tilings through Kasteleyn's determinant, exactly.

The matrix K has a row for each dark cell and a column for each light one. A domino along a line
has the entry 1. One between two lines has (-1)^k, where k counts the cells before its first cell
in that line. Then every tiling adds the same sign to det K, whatever the holes; the textbook
signs fail around a hole of odd area. The share of tilings that use the domino (d, l) is
K[d, l] times the entry (l, d) of the inverse (Kenyon, 1997).

Every function here takes one connected piece that is known to be tileable.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterator

import numpy as np

from dominosweep.jobs.common.numbers.modular import Remainders, primes_below
from dominosweep.jobs.tiling.kernels import banded
from dominosweep.jobs.tiling.single.board import Cell, Cells, Domino, around, is_dark, reading_order

Report = Callable[[float], None]
"""Told the share of the work that is done."""

_COLUMNS_AT_ONCE = 64


class _Matrix:
    """K for one piece, with its cells numbered in reading order so that it is banded."""

    def __init__(self, piece: Cells) -> None:
        self.places = places = reading_order(piece)
        darks = [cell for cell in places if is_dark(cell)]
        lights = [cell for cell in places if not is_dark(cell)]
        self.index = {cell: n for cells in (darks, lights) for n, cell in enumerate(cells)}
        lines = itertools.groupby(places, key=lambda cell: places[cell][0])
        before = {cell: count for _, line in lines for count, cell in enumerate(line)}
        self.signs: dict[tuple[Cell, Cell], int] = {}
        for dark in darks:
            for light in around(dark, piece):
                is_along = places[dark][0] == places[light][0]
                self.signs[dark, light] = 1 if is_along else (-1) ** before[min(dark, light)]
        entries = [(self.index[a], self.index[b], sign) for (a, b), sign in self.signs.items()]
        self.rows, self.cols, self.values = np.array(entries, np.int64).T.copy()
        self._bands = [
            max(int(offset.max()), 0) for offset in (self.rows - self.cols, self.cols - self.rows)
        ]
        self.factors = banded.allocate(len(darks), *self._bands)
        # Hadamard: |det K| is at most the product of the rows' lengths. Twice that fixes the sign.
        self._bound = 2 * math.isqrt(math.prod(np.bincount(self.rows).tolist())) + 2

    def factorisations(self, report: Report, *, invertible: bool) -> Iterator[tuple[int, int]]:
        """Each prime and det K modulo it, until they fix any count. `factors` follows along."""
        modulus = 1
        for prime in primes_below(banded.prime_limit(*self._bands)):
            residue = banded.factorise(self.rows, self.cols, self.values, prime, self.factors)
            if residue or not invertible:
                yield prime, residue
                modulus *= prime
                report(min(modulus.bit_length() / self._bound.bit_length(), 1))
                if modulus > self._bound:
                    return


def count(piece: Cells, report: Report) -> int:
    """The number of tilings."""
    primes, residues = zip(*_Matrix(piece).factorisations(report, invertible=False), strict=True)
    return abs(Remainders(primes).combine(residues))


def count_by_domino(piece: Cells, report: Report) -> dict[Domino, int]:
    """For each domino, the number of tilings that use it."""
    matrix, primes, residues = _Matrix(piece), [], []
    size = len(piece) // 2
    for prime, determinant in matrix.factorisations(report, invertible=True):
        entries = np.empty(matrix.rows.size, np.int64)
        for first in range(0, size, _COLUMNS_AT_ONCE):
            wanted = np.arange(first, min(first + _COLUMNS_AT_ONCE, size))
            inverse = banded.inverse_columns(matrix.factors, prime, wanted)
            some = slice(*np.searchsorted(matrix.rows, [first, first + _COLUMNS_AT_ONCE]))
            entries[some] = inverse[matrix.cols[some], matrix.rows[some] - first]
        primes.append(prime)
        residues.append(entries * determinant % prime)
    remainders = Remainders(primes)
    counts = (abs(remainders.combine(column)) for column in np.array(residues).T.tolist())
    return {(min(pair), max(pair)): each for pair, each in zip(matrix.signs, counts, strict=True)}


def draw_middle_line(piece: Cells, rng: random.Random) -> list[Domino]:
    """Dominoes over the piece's middle line, as a uniformly random tiling would place them.

    Each is drawn by its exact odds given the earlier ones, and then leaves the inverse by a
    rank-one update. Only the inverse's block near the line is needed, and the line cuts the
    piece in two, so drawing a whole tiling costs little more than its first line.
    """
    matrix = _Matrix(piece)
    middle = list(matrix.places.values())[len(piece) // 2][0]
    line = [cell for cell, (number, _) in matrix.places.items() if number == middle]
    bare = {*line, *(other for cell in line for other in around(cell, piece))}
    darks, lights = (
        [cell for cell in sorted(bare) if is_dark(cell) == dark] for dark in (True, False)
    )
    at = {cell: n for cells in (darks, lights) for n, cell in enumerate(cells)}
    columns, rows = (np.array([matrix.index[cell] for cell in cells]) for cells in (darks, lights))
    found = [
        (prime, determinant, banded.inverse_columns(matrix.factors, prime, columns)[rows])
        for prime, determinant in matrix.factorisations(lambda _: None, invertible=True)
    ]
    primes, determinants, block = (np.array(each, np.int64) for each in zip(*found, strict=True))
    remainders, drawn = Remainders(primes.tolist()), []
    for cell in (cell for cell in line if cell in bare):
        pairs = [(cell, other) if is_dark(cell) else (other, cell) for other in around(cell, bare)]
        minors = [determinants * block[:, at[light], at[dark]] % primes for dark, light in pairs]
        totals = list(itertools.accumulate(abs(remainders.combine(m.tolist())) for m in minors))
        ticket = rng.randrange(totals[-1])
        choice = sum(total <= ticket for total in totals)
        (dark, light), determinants = pairs[choice], minors[choice]
        drawn.append((min(dark, light), max(dark, light)))
        bare -= {dark, light}
        if not determinants.all():
            break  # A prime divides the count that is left. The caller starts afresh from here.
        pivots = zip(block[:, at[light], at[dark]].tolist(), primes.tolist(), strict=True)
        inverses = np.array([pow(pivot, -1, prime) for pivot, prime in pivots])
        scaled = block[:, at[light], :] * inverses[:, None] % primes[:, None]
        block = (block - block[:, :, at[dark], None] * scaled[:, None, :]) % primes[:, None, None]
    return drawn
