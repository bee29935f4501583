"""Drawings that are grids of `O` for a cell and `.` for none, and the shapes that they show."""

import re
from functools import lru_cache

Grid = tuple[str, ...]
"""Lines of equal length, without the spaces between the marks."""

CELL, GAP = "O", "."

_LINE = re.compile(r"[O.]+|[O.]( [O.])+")


def grid_of(drawing: str | None) -> Grid | None:
    """The grid that a job's drawing shows, or None if it is any other kind of drawing."""
    lines = (drawing or "").splitlines()
    if len(set(map(len, lines))) != 1 or not all(map(_LINE.fullmatch, lines)):
        return None
    grid = tuple(line.replace(" ", "") for line in lines)
    return grid if len(set(map(len, grid))) == 1 else None


def cropped(grid: Grid) -> Grid:
    """The smallest part of the grid that has all its cells."""
    used = [at for at, line in enumerate(grid) if CELL in line]
    if not used:
        return ()
    left = min(grid[at].index(CELL) for at in used)
    right = max(grid[at].rindex(CELL) for at in used)
    return tuple(line[left : right + 1] for line in grid[used[0] : used[-1] + 1])


def shape_of(grid: Grid) -> Grid:
    """A value that grids share exactly if their cells agree once moved, turned or reflected."""
    return _least_image(cropped(grid))


@lru_cache(maxsize=1 << 14)
def _least_image(grid: Grid) -> Grid:
    images = [grid, tuple(map("".join, zip(*grid, strict=True)))]
    images += [image[::-1] for image in images]
    images += [tuple(line[::-1] for line in image) for image in images]
    return min(images)
