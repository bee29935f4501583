"""The values of the `rectangles` job by other means: no matrix of cells, and no shared code."""

import math

import numpy as np
from flint import fmpz_mat, fmpz_poly


def rectangle_tilings(rows: int, cols: int) -> int:
    """The cosine product, exactly, as the resultant of two polynomials with integer coefficients.

    >>> rectangle_tilings(8, 8), rectangle_tilings(3, 5)
    (12988816, 0)
    """

    def polynomial(side: int, sign: int) -> fmpz_poly:
        """Its roots are sign * 4 cos^2(pi j / (side + 1)), for j from 1 to ceil(side / 2)."""
        terms = range((side + 1) // 2 + 1)
        return fmpz_poly([(-sign) ** k * math.comb(side - k, k) for k in reversed(terms)])

    return abs(int(polynomial(rows, 1).resultant(polynomial(cols, -1))))


def aztec_tilings(order: int) -> int:
    """Tilings are families of Schroeder paths that never meet, which a determinant counts.

    >>> aztec_tilings(3)
    64
    """
    paths = [1]
    for _ in range(2 * order):
        paths.append(paths[-1] + sum(a * b for a, b in zip(paths, reversed(paths), strict=True)))
    return int(fmpz_mat([paths[row + 1 : row + 1 + order] for row in range(order)]).det())


def tilings_in_float64(rows: int, cols: int) -> float:
    """The broken-profile program, with an axis for each of the `rows`: is its next cell covered?"""
    ways = np.zeros((2,) * rows)
    ways.flat[0] = 1
    for _ in range(cols):
        for row in range(rows):
            before = np.moveaxis(ways, row, 0)
            after = before[::-1].copy()  # A covered cell is passed; a bare one pairs rightwards.
            if row + 1 < rows:  # Or downwards, if that cell is bare too.
                np.moveaxis(after, row + 1, 1)[0, 1] += np.moveaxis(before, row + 1, 1)[0, 0]
            ways = np.moveaxis(after, 0, row)
    return float(ways.flat[0])


def product_in_float64(rows: int, cols: int) -> float:
    """The cosine product, a factor at a time."""
    product = 1.0
    for j in range(1, math.ceil(rows / 2) + 1):
        for k in range(1, math.ceil(cols / 2) + 1):
            down, across = math.cos(math.pi * j / (rows + 1)), math.cos(math.pi * k / (cols + 1))
            product *= 4 * down**2 + 4 * across**2
    return product
