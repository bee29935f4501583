"""The compiled form of the tally's group-by, for long batches of numbers and flags.

Each row's keys are packed into one word, and a hash table numbers the words.
"""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from dominosweep.pipeline.files.kernel_cache import cached

F = TypeVar("F", bound=Callable[..., Any])

_SOURCE_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_GROUP = 8  # So that a row nearly always finds its group in the first slot it tries.
_FIRST_SLOTS = 1 << 15


def _kernel(function: F) -> F:
    return cached(cast(F, numba.njit(nogil=True)(function)), _SOURCE_DIGEST)


def group_rows(
    keys: Sequence[NDArray[Any]], rows: int
) -> tuple[NDArray[np.uint32], NDArray[np.int64], NDArray[np.int64]] | None:
    """Each row's group, and each group's first row and count; None if the keys need over a word.

    Groups are numbered in the order in which they appear.
    """
    if rows >= 1 << 32 or any(key.dtype.kind not in "biu" for key in keys):
        return None
    fields, bits = [], 0
    for key in keys:
        least, greatest = (0, 1) if key.dtype.kind == "b" else (int(key.min()), int(key.max()))
        if least != greatest:
            # As unsigned, so that fewer forms are compiled. The difference wraps to the same value.
            unsigned = key.view(f"u{key.itemsize}")
            unsigned.flags.writeable = False
            fields.append((unsigned, unsigned.dtype.type(least % (1 << 8 * key.itemsize)), bits))
            bits += (greatest - least).bit_length()
    if bits > 64:
        return None
    words = np.zeros(rows, np.uint32 if bits <= 32 else np.uint64)
    for values, offset, shift in fields:
        _pack(words, values, offset, shift)
    groups, slots = np.empty(rows, np.uint32), _FIRST_SLOTS
    while True:
        table = np.zeros(slots, np.uint32)
        known = np.empty(slots // _SLOTS_PER_GROUP + 1, words.dtype)
        first, counts = np.empty((2, known.size), np.int64)
        size = _number(words, table, known, first, counts, groups)
        if size >= 0:
            return groups, first[1 : size + 1], counts[1 : size + 1]
        slots *= 4


@_kernel
def _pack(words: NDArray[Any], values: NDArray[Any], offset: Any, shift: int) -> None:
    for row in range(words.size):
        words[row] |= np.uint64(values.dtype.type(values[row] - offset)) << np.uint64(shift & 63)


@_kernel
def _number(
    words: NDArray[Any],
    table: NDArray[np.uint32],
    known: NDArray[Any],
    first: NDArray[np.int64],
    counts: NDArray[np.int64],
    groups: NDArray[np.uint32],
) -> int:
    """Fill in the last four arrays, and return the number of groups; -1 if `known` is too short.

    `table` holds 0 for an empty slot, so `known`, `first` and `counts` number the groups from 1.
    """
    last, size = np.uint64(table.size - 1), 0
    shift = np.uint64(64 - int(np.log2(table.size) + 0.5))
    for row in range(words.size):
        slot = (np.uint64(words[row]) * _GOLDEN_RATIO) >> shift
        entry = table[slot]
        while entry and known[entry] != words[row]:
            slot = (slot + np.uint64(1)) & last
            entry = table[slot]
        if not entry:
            size += 1
            if size == known.size:
                return -1
            entry = table[slot] = np.uint32(size)
            known[entry], first[entry], counts[entry] = words[row], row, 0
        counts[entry] += 1
        groups[row] = entry - 1
    return size


@_kernel
def fold(values: NDArray[np.int64], groups: NDArray[np.uint32], out: NDArray[np.int64]) -> None:
    """Take each value into its group's row of `out`: a sum, a least and a greatest."""
    for row in range(values.size):
        group, value = groups[row], values[row]
        out[group, 0] += value
        out[group, 1] = min(out[group, 1], value)
        out[group, 2] = max(out[group, 2], value)
