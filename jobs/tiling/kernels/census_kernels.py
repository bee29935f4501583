"""Counting the boards that pass a test without visiting them.

Cells are decided one at a time, in reading order, as present or a hole. Partial boards that no
later cell can tell apart share a *state*, a row of 64-bit words, and only their number is kept, in
63-bit limbs. Every step turns n states into at most 2n, of which the equal ones are then merged.

- For `tileable`, a state is the set of profiles that some partial tiling reaches, as a bitset.
- For `unique`, a second bitset holds those reached at least twice.
- For `components`, it is the piece of each of the last `width` cells, and each piece's imbalance.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO
from dominosweep.jobs.common.kernels.jit import kernel

Words = NDArray[np.uint64]
Small = NDArray[np.int64]
Flags = NDArray[np.bool_]

_LIMB_BITS = 63
_EVEN = np.uint64(0x5555555555555555)


def census(test: str, width: int, length: int) -> Iterator[int | None]:
    """Yield None after each cell, so that the caller can stop, and then how many boards pass."""
    planes, cells = 2 if test == "unique" else 1, width * length
    words = 2 if test == "components" else planes * max(1, (1 << width) // 64)
    states, counts = (
        np.zeros((1, words), np.uint64),
        np.zeros((1, cells // _LIMB_BITS + 1), np.uint64),
    )
    states[0, 0], counts[0, 0] = test != "components", 1
    for cell in range(cells):
        successors, alive = (
            np.zeros((2 * len(states), words), np.uint64),
            np.empty(2 * len(states), np.bool_),
        )
        if test == "components":
            _step_pieces(states, width, length, cell, successors, alive)
        else:
            right, down = (cell + 1) % width > 0, cell + width < cells
            _step_profiles(states, planes, width, right, down, successors, alive)
        merged = np.zeros((int(alive.sum()), counts.shape[1]), np.uint64)
        slots = np.full(1 << (len(merged) * 3 // 2 + 1).bit_length(), -1, np.int32)
        size = _merge(successors, alive, counts, slots, merged)
        states, counts = successors[:size], merged[:size]
        yield None
    # No domino may cross the last line and no piece may end unbalanced, so all that is left passes.
    limbs = counts.astype(object).sum(axis=0)
    yield sum(int(limb) << _LIMB_BITS * place for place, limb in enumerate(limbs))


@kernel
def _merge(
    states: Words, alive: Flags, counts: Words, slots: NDArray[np.int32], merged: Words
) -> int:
    """Move the distinct live states to the front, adding their counts. State i came from i // 2."""
    size, words = 0, states.shape[1]
    for index in range(len(states)):
        if not alive[index]:
            continue
        code = ZERO
        for word in range(words):
            code = (code ^ states[index, word]) * np.uint64(0x9E3779B97F4A7C15)
            code ^= code >> np.uint64(29)
        slot = np.int64(code * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(32)) & (slots.size - 1)
        while slots[slot] >= 0:
            word = 0
            while word < words and states[slots[slot], word] == states[index, word]:
                word += 1
            if word == words:
                break
            slot = (slot + 1) & (slots.size - 1)
        if slots[slot] < 0:
            for word in range(words):
                states[size, word] = states[index, word]
            slots[slot] = size
            size += 1
        carry = ZERO
        for limb in range(counts.shape[1]):
            total = merged[slots[slot], limb] + counts[index // 2, limb] + carry
            carry = total >> np.uint64(_LIMB_BITS)
            merged[slots[slot], limb] = total ^ carry << np.uint64(_LIMB_BITS)
    return size


@kernel
def _even_bits(word: np.uint64) -> np.uint64:
    word &= _EVEN
    word = (word | word >> np.uint64(1)) & np.uint64(0x3333333333333333)
    word = (word | word >> np.uint64(2)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    word = (word | word >> np.uint64(4)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word | word >> np.uint64(8)) & np.uint64(0x0000FFFF0000FFFF)
    return (word | word >> np.uint64(16)) & np.uint64(0xFFFFFFFF)


@kernel
def _step_profiles(
    states: Words, planes: int, width: int, right: bool, down: bool, out: Words, alive: Flags
) -> None:
    """Bit p of a set stands for the profile p, whose lowest bit says that this cell is covered.

    A hole keeps the even profiles. A cell keeps the odd ones, and pairs the even ones rightwards
    or downwards. All are then halved. A state dies when no profile is reached exactly once (or at
    all, with one plane).
    """
    words = states.shape[1] // planes
    for index in range(len(states)):
        hole, cell = 2 * index, 2 * index + 1
        for word in range(words):
            twice, shift = ZERO, np.uint64(32 * word % 64)
            lower = (1 << width - 1) + 32 * word
            for base in range(0, planes * words, words):
                even = _even_bits(states[index, base + word])
                odd = _even_bits(states[index, base + word] >> ONE)
                paired = (even & _EVEN) << ONE if right else ZERO
                out[hole, base + word // 2] |= even << shift
                out[cell, base + word // 2] |= (odd | paired | twice) << shift
                if down:
                    out[cell, base + lower // 64] |= even << np.uint64(lower % 64)
                twice = odd & paired
        for successor in (hole, cell):
            live = ZERO
            for word in range(words):
                live |= out[successor, word] ^ (
                    out[successor, words + word] if planes == 2 else ZERO
                )
            alive[successor] = live != 0


@kernel
def _step_pieces(
    states: Words, width: int, length: int, cell: int, out: Words, alive: Flags
) -> None:
    """Word 0 has four bits for each column: 0, or the piece of its last cell, numbered as met.

    Word 1 has a signed byte for each piece's imbalance. A state dies when a piece is cut off
    unbalanced, or when the cells to come could not balance all pieces.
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
            labels[place] = np.int64(states[successor // 2, 0]) >> 4 * place & 15
        for piece in range(1, 9):
            excess[piece] = np.int8(np.int64(states[successor // 2, 1]) >> 8 * (piece - 1))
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
    frontier = balances = pieces = 0
    for place in range(first, labels.size):
        piece = labels[place]
        if piece > 0 and names[piece] == 0:
            balances |= (excess[piece] & 255) << 8 * pieces
            pieces += 1
            names[piece] = pieces
        frontier |= names[piece] << 4 * place
    return frontier, balances
