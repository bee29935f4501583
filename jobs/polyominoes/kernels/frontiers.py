"""The frontiers of Jensen's transfer matrix, and the fewest cells that complete each.

A box of a given width is filled cell by cell, in reading order. The frontier is the last cell
decided in each column. Its code has three bits a column, which say how the present cells are joined
through those above, and two more for whether the left and right sides have been touched:

    O O O O O . .
    O . . . O . O      FIRST . ALONE . LAST . ALONE, with both sides touched
    O . O . O . O

Pieces cannot cross, so FIRST and LAST nest like brackets. Nothing here depends on dominoes.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel

Bytes = NDArray[np.int8]
Codes = NDArray[np.int64]

_ALONE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_LEFT, _RIGHT = 1, 2
_NEVER = 100
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Step:
    """The decision on one cell or, where `col` is the width, the end of a row.

    `targets[f, choice]` is the frontier that follows frontier f, or -1. Choice 1 makes the cell
    present. At the end of a row it mirrors the frontier, so that mirror images are merged.
    """

    row: int
    col: int
    targets: NDArray[np.int32]
    needed: Bytes
    """For each frontier after the step, the fewest more cells that make a polyomino."""


def frontier_steps(width: int, cells: int) -> Generator[None, None, list[Step]]:
    """Every step towards the polyominoes of this width that are at least as high as wide.

    A forward pass finds the frontiers that a lower bound lets through, and a backward pass makes
    that bound exact. It yields between steps, so that the caller can stop.
    """
    steps = []
    codes, fewest = np.zeros(1, np.int64), np.zeros(1, np.int8)
    for row in range(cells - width + 1):
        for col in range(width + 1):
            targets, codes, fewest = _expand(codes, fewest, width, row, col, cells)
            needed = np.full(len(codes), _NEVER, np.int8)
            if col == width and row >= width - 1:
                needed[_is_whole(codes, width)] = 0
            steps.append(Step(row, col, targets, needed))
            yield
    for later, earlier in zip(steps[:0:-1], steps[-2::-1], strict=True):
        _pull_back(later.targets, later.needed, int(later.col < width), earlier.needed)
    return steps


@kernel
def _is_whole(codes: Codes, width: int) -> NDArray[np.bool_]:
    """Whether each frontier is one piece that has touched both sides."""
    whole = np.empty(len(codes), np.bool_)
    for index, code in enumerate(codes):
        pieces = 0
        for col in range(width):
            pieces += _ALONE <= (code >> (2 + 3 * col)) & 7 <= _FIRST
        whole[index] = pieces == 1 and code & 3 == _LEFT | _RIGHT
    return whole


@kernel
def _pull_back(targets: NDArray[np.int32], after: Bytes, cost: int, before: Bytes) -> None:
    for source in range(len(targets)):
        for choice in range(2):
            target = targets[source, choice]
            if target >= 0:
                before[source] = min(before[source], after[target] + cost * choice)


@kernel
def _decode(code: int, width: int, labels: Bytes) -> None:
    """Label each column with its piece, counted from 1, or with 0 if its cell is absent."""
    pieces = enclosing = 0  # `enclosing` is a stack of labels, four bits each.
    for col in range(width):
        mark = (code >> (2 + 3 * col)) & 7
        starts = (mark == _ALONE) | (mark == _FIRST)
        pieces += starts
        enclosing = (enclosing << 4) | pieces if starts else enclosing
        labels[col] = enclosing & 15 if mark else 0
        enclosing >>= 4 * ((mark == _ALONE) | (mark == _LAST))


@kernel
def _encode(labels: Bytes, width: int, sides: int) -> int:
    seen = continued = 0
    for col in range(width - 1, -1, -1):
        continued |= ((seen >> labels[col]) & 1) << col
        seen |= 1 << labels[col]
    seen, code = 0, sides
    for col in range(width):
        goes_on, began = (continued >> col) & 1, (seen >> labels[col]) & 1
        mark = _LAST - goes_on if began else _ALONE + goes_on
        code |= (mark if labels[col] else 0) << (2 + 3 * col)
        seen |= 1 << labels[col]
    return code


@kernel
def _relabel(labels: Bytes, width: int, old: int, new: int) -> None:
    for col in range(width):
        labels[col] = new if labels[col] == old else labels[col]


@kernel
def _lower_bound(labels: Bytes, width: int, sides: int, row: int, col: int) -> int:
    """At least so many cells must follow the one at (row, col). It overwrites the labels.

    A connected group of later cells has at least one cell more than its steps across and down. The
    steps across must reach each untouched side and span a tree on the pieces, and the steps down
    must make the box as high as it is wide.
    """
    first, last = width, -1
    for place in range(width):
        first = min(first, place if labels[place] else width)
        last = place if labels[place] else last
    if last < 0:
        return 0
    # The cell just placed can also be joined from its right, which saves a step across.
    saved = labels[col] != 0 and col < width - 1
    steps = max(0, width - 1 - row - (first <= col))
    steps += (0 if sides & _LEFT else first) + (0 if sides & _RIGHT else width - 1 - last)
    while True:  # Kruskal's algorithm.
        shortest, end, previous = width, 0, first
        for place in range(first + 1, last + 1):
            differs = (labels[place] != 0) & (labels[place] != labels[previous])
            is_shorter = differs & (place - previous < shortest)
            shortest, end = (place - previous, place) if is_shorter else (shortest, end)
            previous = place if labels[place] else previous
        if shortest == width:
            return steps + 1 - saved if steps else 0
        steps += shortest
        _relabel(labels, width, labels[end], labels[end - shortest])


@kernel
def _follow(code: int, labels: Bytes, width: int, col: int, choice: int) -> int:
    """The code after a choice, or -1 if the choice is not open. The labels are changed to match."""
    sides = code & 3
    if col == width:
        for place in range(width // 2):
            labels[place], labels[width - 1 - place] = labels[width - 1 - place], labels[place]
        mirrored = _encode(labels, width, (sides >> 1) | ((sides & 1) << 1))
        is_open = code != 0 and (mirrored < code) == choice  # The first row must have a cell.
        return min(code, mirrored) if is_open else -1
    above, left = labels[col], labels[col - 1] if col else 0
    if not choice:
        if (code >> (2 + 3 * col)) & 7 == _ALONE:
            return -1  # A piece would be cut off.
        labels[col] = 0
        return _encode(labels, width, sides) if above else code
    if above and left:
        _relabel(labels, width, above, left)
    labels[col] = left if left else above if above else 15
    return _encode(labels, width, sides | (_LEFT * (col == 0)) | (_RIGHT * (col == width - 1)))


@kernel
def _expand(
    codes: Codes, fewest: Bytes, width: int, row: int, col: int, cells: int
) -> tuple[NDArray[np.int32], Codes, Bytes]:
    """One step's targets, with their codes and the fewest cells that reach each."""
    targets = np.full((len(codes), 2), -1, np.int32)
    new_codes = np.empty(2 * len(codes), np.int64)
    new_fewest, bounds = np.empty(2 * len(codes), np.int8), np.empty(2 * len(codes), np.int8)
    bits = int(np.log2(len(codes) + 1)) + 3
    table = np.full(1 << bits, -1, np.int32)
    decoded, labels, found = np.empty(width, np.int8), np.empty(width, np.int8), 0
    for source in range(len(codes)):
        _decode(codes[source], width, decoded)
        for choice in range(2):
            for place in range(width):
                labels[place] = decoded[place]
            code = _follow(codes[source], labels, width, col, choice)
            if code < 0:
                continue
            used = fewest[source] + (choice if col < width else 0)
            slot = np.int64((np.uint64(code) * _SCATTER) >> np.uint64(64 - bits))
            while table[slot] >= 0 and new_codes[table[slot]] != code:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                bound = _lower_bound(labels, width, code & 3, row, col) if col < width else 0
                if used + bound > cells:
                    continue
                table[slot] = found
                new_codes[found], new_fewest[found], bounds[found] = code, used, bound
                found += 1
            target = table[slot]
            if used + bounds[target] <= cells:
                targets[source, choice] = target
                new_fewest[target] = min(new_fewest[target], used)
    return targets, new_codes[:found], new_fewest[:found]
