"""One step of the census: what becomes of each state when the next cell is absent, or present.

A state is a row of 64-bit words. State i has the successors 2i and 2i + 1, in that order, and a
successor is *alive* unless no board that begins so can pass the test.
"""

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO
from dominosweep.jobs.common.kernels.jit import kernel

Words = NDArray[np.uint64]
Small = NDArray[np.int64]
Flags = NDArray[np.bool_]

# For each of the first six columns, the bits of a word whose frontiers leave that column bare.
_BARE = np.array([sum(1 << p for p in range(64) if not (p >> c) & 1) for c in range(6)], np.uint64)


@kernel
def _column(col: int) -> tuple[np.uint64, np.uint64, int]:
    """How covering a column moves a frontier within its set.

    Returns the bits of a word where the column may be bare, and how many bits and words further on
    the same frontier lies with it covered.
    """
    if col < 6:
        return _BARE[col], ONE << np.uint64(col), 0
    return ~ZERO, ZERO, 1 << (col - 6)


@kernel
def step_frontiers(
    states: Words, words: int, col: int, right: bool, down: bool, out: Words, alive: Flags
) -> None:
    """The step for `tileable` and `unique`. `out` must hold zeros.

    A *frontier* has a bit for each column, set if a domino already covers its next position. The
    first `words` words of a state are the set of frontiers that some partial tiling reaches. For
    `unique`, as many more hold those reached twice or more, and some frontier must be reached once.
    `right` and `down` say whether the rectangle goes on in those directions.
    """
    bare_bits, shift, jump = _column(col)
    next_bare_bits, next_shift, next_jump = _column(col + 1)
    counts_twice = states.shape[1] > words
    for index in range(len(states)):
        absent, present = 2 * index, 2 * index + 1
        for word in range(states.shape[1]):
            frontiers = states[index, word]
            if not frontiers:
                continue
            bare = ZERO if word & jump else frontiers & bare_bits
            pairs = bare & next_bare_bits if right and not word & next_jump else ZERO
            out[absent, word] = bare
            for target, reached in (
                (word & ~jump, (frontiers ^ bare) >> shift),
                (word | jump, bare << shift if down else ZERO),
                (word | next_jump if right else word, pairs << next_shift),
            ):
                if counts_twice:
                    out[present, target | words] |= out[present, target] & reached
                out[present, target] |= reached
        for successor in range(absent, present + 1):
            once = ZERO
            for word in range(words):
                twice = out[successor, words + word] if counts_twice else ZERO
                once |= out[successor, word] ^ twice
            alive[successor] = once != 0


@kernel
def step_pieces(
    states: Words, width: int, length: int, cell: int, out: Words, alive: Flags
) -> None:
    """The step for `components`.

    Word 0 has four bits for each column: 0 if its last position is absent, or else the number of
    that cell's piece. Word 1 has a signed byte for each piece's imbalance. A state dies when a
    piece is cut off unbalanced, or when the cells to come could not balance all pieces.
    """
    row, col = divmod(cell, width)
    sign = 1 - 2 * ((row + col) % 2)
    darks_left = lights_left = 0
    for later in range(cell + 1, width * length):
        darks_left += (later // width + later % width + 1) % 2
        lights_left += (later // width + later % width) % 2
    # In the last row, a cell has no use once its right neighbour has been decided.
    first_open = 0 if row < length - 1 else col + (col == width - 1)
    labels, excess, names = np.empty(width, np.int64), np.empty(9, np.int64), np.empty(9, np.int64)
    for successor in range(len(out)):
        for place in range(width):
            labels[place] = (np.int64(states[successor // 2, 0]) >> (4 * place)) & 15
        for piece in range(1, 9):
            excess[piece] = np.int8(np.int64(states[successor // 2, 1]) >> (8 * (piece - 1)))
        if successor % 2:
            _add_cell(labels, excess, col, sign)
        else:
            labels[col] = 0
        out[successor, 0], out[successor, 1] = _pack(labels, excess, first_open, names)
        live, total = True, 0
        for piece in range(1, 9):
            live &= (names[piece] != 0) | (excess[piece] == 0)
            total += excess[piece]
        alive[successor] = live and -darks_left <= total <= lights_left


@kernel
def _add_cell(labels: Small, excess: Small, col: int, sign: int) -> None:
    """Join the new cell to the pieces above and left of it. Piece 8 is always free for it."""
    up = labels[col]
    left = labels[col - 1] if col > 0 else 0
    joined = up if up > 0 else left if left > 0 else 8
    labels[col] = joined
    excess[joined] += sign
    if left > 0 and left != joined:
        excess[joined] += excess[left]
        excess[left] = 0
        for place in range(labels.size):
            if labels[place] == left:
                labels[place] = joined


@kernel
def _pack(labels: Small, excess: Small, first: int, names: Small) -> tuple[int, int]:
    """The two words for the columns from `first` on. `names` gets each piece's new number, or 0."""
    names[:] = 0
    pattern = balances = pieces = 0
    for place in range(first, labels.size):
        piece = labels[place]
        if piece > 0 and names[piece] == 0:
            balances |= (excess[piece] & 255) << (8 * pieces)
            pieces += 1
            names[piece] = pieces
        pattern |= names[piece] << (4 * place)
    return pattern, balances
