"""Facts about one board, in plain Python: the twin that the kernels are held equal to.

A board is a set of (row, col) cells. Nothing here is shared with the kernels.
"""

from collections import Counter
from collections.abc import Collection
from functools import cache
from itertools import combinations
from typing import TypeVar

V = TypeVar("V")
Cell = tuple[int, int]
Cells = frozenset[Cell]


def board_of(mask: int, rows: int, cols: int) -> Cells:
    """The cells of `mask`, in which bit `row * cols + col` is set where a cell is present."""
    return frozenset(
        (row, col) for row in range(rows) for col in range(cols) if (mask >> (row * cols + col)) & 1
    )


def neighbours(cell: Cell, board: Cells) -> Cells:
    """The cells of `board` that share an edge with `cell`."""
    row, col = cell
    return board & {(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)}


def imbalance(board: Cells) -> int:
    """Dark cells minus light cells, (0, 0) being dark."""
    return sum(1 if (row + col) % 2 == 0 else -1 for row, col in board)


def components(board: Cells) -> list[Cells]:
    """The connected pieces of `board`."""
    pieces = []
    while board:
        piece = newest = frozenset({min(board)})
        while newest:
            newest = frozenset().union(*(neighbours(cell, board) for cell in newest)) - piece
            piece |= newest
        pieces.append(piece)
        board -= piece
    return pieces


def count_tilings(board: Cells) -> int:
    """The number of ways to cover `board` with dominoes. The empty board has one.

    >>> count_tilings(board_of(0b111_101_111, 3, 3))
    2
    """
    if board and max(col for _, col in board) > max(row for row, _ in board):
        board = frozenset((col, row) for row, col in board)  # Short rows keep the memo small.

    @cache
    def ways(rest: Cells) -> int:
        if not rest:
            return 1
        first = min(rest)
        return sum(ways(rest - {first, other}) for other in neighbours(first, rest))

    return ways(board)


def describe(mask: int, rows: int, cols: int) -> dict[str, int | bool]:
    """The row of the `boards` job for one mask."""
    board = board_of(mask, rows, cols)
    pieces = components(board)
    tilings = count_tilings(board)
    return {
        "mask": mask,
        "cells": len(board),
        "imbalance": imbalance(board),
        "components": len(pieces),
        "leaves": sum(len(neighbours(cell, board)) == 1 for cell in board),
        "tilings": tilings,
        "colour_balanced": imbalance(board) == 0,
        "components_balanced": all(imbalance(piece) == 0 for piece in pieces),
        "connected": len(pieces) == 1,
        "tileable": tilings > 0,
        "uniquely_tileable": tilings == 1,
    }


def draw(mask: int, rows: int, cols: int) -> str:
    """The board as text, with `O` for a cell and `.` where one is absent."""
    board = board_of(mask, rows, cols)
    return "\n".join(
        " ".join("O" if (row, col) in board else "." for col in range(cols)) for row in range(rows)
    )


def sampled_mask(draw: int, cells: int, seed: int, hole_probability: float) -> int:
    """A random board that depends only on these arguments.

    Each cell takes one word of the SplitMix64 stream that starts at the mixed seed, at place
    64 * draw + cell + 1, and is present if the word's top 53 bits are past the probability.
    """

    def mix(state: int) -> int:
        state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ (state >> 27)) * 0x94D049BB133111EB % 2**64
        return state ^ (state >> 31)

    places = (64 * draw + cell + 1 for cell in range(cells))
    words = (mix((mix(seed) + place * 0x9E3779B97F4A7C15) % 2**64) for place in places)
    return sum((word >> 11 >= hole_probability * 2**53) << cell for cell, word in enumerate(words))


def edges(board: Cells) -> list[tuple[Cell, Cell]]:
    """Every pair of neighbouring cells, once."""
    return sorted(
        (cell, other) for cell in board for other in neighbours(cell, board) if cell < other
    )


def judge_moves(board: Cells) -> tuple[int, int, int, int, int]:
    """A tileable board's legal, fatal and forced dominoes, and the fatal ones that each test sees.

    The tests are the colour test and then the component test, on what the domino leaves.
    """
    rests = [board.difference(domino) for domino in edges(board)]
    counts = list(map(count_tilings, rests))
    fatal = [rest for rest, count in zip(rests, counts, strict=True) if count == 0]
    by_colour = sum(imbalance(rest) != 0 for rest in fatal)
    by_components = sum(any(map(imbalance, components(rest))) for rest in fatal)
    return len(rests), len(fatal), counts.count(count_tilings(board)), by_colour, by_components


def count_matchings(graph: Collection[tuple[V, V]]) -> int:
    """The perfect matchings of a small graph, given by its edges."""
    vertices = {vertex for edge in graph for vertex in edge}
    choices = combinations(graph, len(vertices) // 2)
    return sum({vertex for edge in choice for vertex in edge} == vertices for choice in choices)


def forced_by_leaves(graph: Collection[tuple[V, V]]) -> int:
    """How many edges of a graph are laid by pairing a leaf with its neighbour, again and again."""
    degrees = Counter(vertex for edge in graph for vertex in edge)
    for edge in graph:
        if 1 in (degrees[edge[0]], degrees[edge[1]]):
            return 1 + forced_by_leaves([other for other in graph if not set(other) & set(edge)])
    return 0
