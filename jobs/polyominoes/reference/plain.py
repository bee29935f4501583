"""Polyominoes as sets of (row, col) cells, by the plainest methods."""

from collections.abc import Iterable
from functools import cache

Cell = tuple[int, int]
Shape = frozenset[Cell]


def neighbours(cell: Cell) -> list[Cell]:
    """The cells to the right, below, to the left and above."""
    row, col = cell
    return [(row, col + 1), (row + 1, col), (row, col - 1), (row - 1, col)]


def moved_to_corner(cells: Iterable[Cell]) -> Shape:
    """The same shape, with 0 as its least row and its least column."""
    rows, cols = zip(*cells, strict=True)
    top, left = min(rows), min(cols)
    return frozenset((row - top, col - left) for row, col in zip(rows, cols, strict=True))


def box(shape: Shape) -> tuple[int, int]:
    """The height and width of a shape that is in the corner."""
    return 1 + max(row for row, _ in shape), 1 + max(col for _, col in shape)


def images(shape: Shape) -> list[Shape]:
    """The shape after 0 to 3 quarter turns clockwise, then each of those mirrored left to right."""
    turns = [moved_to_corner(shape)]
    for _ in range(3):
        turns.append(moved_to_corner((col, -row) for row, col in turns[-1]))
    return turns + [moved_to_corner((row, -col) for row, col in turn) for turn in turns]


@cache
def fixed_polyominoes(cells: int) -> frozenset[Shape]:
    """Every fixed polyomino, by adding a cell to each smaller one in every way."""
    if cells == 1:
        return frozenset({frozenset({(0, 0)})})
    return frozenset(
        moved_to_corner(shape | {added})
        for shape in fixed_polyominoes(cells - 1)
        for added in {each for cell in shape for each in neighbours(cell)} - shape
    )


def count_tilings(shape: Shape) -> int:
    """Try both dominoes that could cover the first cell."""
    if not shape:
        return 1
    first = min(shape)
    return sum(count_tilings(shape - {first, each}) for each in neighbours(first) if each in shape)
