"""The compiled form of the tally's group-by, for long batches of numbers and flags.

Each row's keys are packed into one word, and a hash table numbers the words.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from dominosweep.pipeline.files.kernel_cache import cached

F = TypeVar("F", bound=Callable[..., Any])

_SOURCE_DIGEST = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
_leading_zeros = cast(Callable[[int], int], numbers.leading_zeros)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_GROUP = 8  # So that a row nearly always finds its group in the first slot it tries.
_FIRST_SLOTS = 1 << 15
_NO_ROOM_IN_WORD, _NO_ROOM_IN_TABLE = -1, -2


class Groups(NamedTuple):
    """The groups of a batch's rows."""

    first: NDArray[np.int64]
    counts: NDArray[np.int64]
    ids: NDArray[np.uint32]
    """The group of each row, if that was asked for."""


def _kernel(function: F) -> F:
    return cached(cast(F, numba.njit(nogil=True)(function)), _SOURCE_DIGEST)


class Grouper:
    """Numbers the groups of batch after batch. It remembers where each key is packed."""

    def __init__(self) -> None:
        self._ranges: list[tuple[int, int]] = []  # For each key, all that it has held so far.
        self._layout: NDArray[np.uint64] | None = None
        self._slots = _FIRST_SLOTS

    def group(self, keys: Sequence[NDArray[Any]], rows: int, of_each_row: bool) -> Groups | None:
        """The groups, numbered in the order in which they appear; None for keys past one word."""
        if rows >= 1 << 32 or any(key.dtype.kind not in "biu" for key in keys):
            return None
        views = [np.ascontiguousarray(key).view() for key in keys]
        for view in views:
            view.flags.writeable = False  # Or Numba would compile for each mixture.
        ids, size = np.empty(rows * of_each_row, np.uint32), _NO_ROOM_IN_WORD
        while True:
            if self._layout is not None:
                known = np.empty((self._slots // _SLOTS_PER_GROUP + 1, 3), np.int64)
                table = np.zeros(self._slots, np.uint32)
                size = _kernel_for(len(keys))(rows, table, known, ids, self._layout, *views)
            if size >= 0:
                return Groups(known[1 : size + 1, 1].copy(), known[1 : size + 1, 2], ids)
            if size == _NO_ROOM_IN_TABLE:
                self._slots *= 4
            elif not self._widen(keys):
                return None

    def _widen(self, keys: Sequence[NDArray[Any]]) -> bool:
        """Make room in the word for these values too. Return False if there is none."""
        ranges = [(int(key.min()), int(key.max())) for key in keys]
        before = self._ranges or ranges
        self._ranges = [(min(*a, *b), max(*a, *b)) for a, b in zip(ranges, before, strict=True)]
        layout, shift = [], 0
        for least, greatest in self._ranges:
            bits = (greatest - least).bit_length()
            layout.append((least % (1 << 64), shift % 64, (1 << 64) - (1 << bits)))
            shift += bits
        self._layout = np.array(layout, np.uint64).reshape(-1, 3) if shift <= 64 else None
        return self._layout is not None


_TEMPLATE = """
def group_by_{keys}(rows, table, known, ids, layout{arguments}):
    size, buffer = 0, np.empty(2048, np.uint64)
    for start in range(0, rows, buffer.size):
        words, lost = buffer[: rows - start], np.uint64(0)
        words[:] = 0
{packing}
        if lost:
            return NO_ROOM_IN_WORD
        size = number(words, start, size, table, known, ids)
        if size < 0:
            break
    return size
"""
_PACKING = """
        lost |= pack(key{n}[start:], layout[{n}, 0], layout[{n}, 1], words) & layout[{n}, 2]
"""


@cache
def _kernel_for(keys: int) -> Callable[..., int]:
    """Numba cannot loop over arrays of several types, so the loop over the keys is written out.

    Each row of `layout` has a key's least value, its shift, and the bits that it has no room for.
    """
    arguments = "".join(f", key{n}" for n in range(keys))
    packing = "".join(_PACKING.format(n=n) for n in range(keys))
    scope: dict[str, Any] = {"__name__": __name__, "np": np, "pack": _pack, "number": _number}
    scope["NO_ROOM_IN_WORD"] = _NO_ROOM_IN_WORD
    exec(_TEMPLATE.format(keys=keys, arguments=arguments, packing=packing), scope)
    return cast(Callable[..., int], _kernel(scope[f"group_by_{keys}"]))


@_kernel
def _pack(values: NDArray[Any], least: np.uint64, shift: np.uint64, words: NDArray[Any]) -> Any:
    """Put a field into each word. Return every bit that is set in any of the fields."""
    used = np.uint64(0)
    for row in range(words.size):
        field = np.uint64(values[row]) - least
        words[row] |= field << shift
        used |= field
    return used


@_kernel
def _number(
    words: NDArray[np.uint64],
    start: int,
    size: int,
    table: NDArray[np.uint32],
    known: NDArray[np.int64],
    ids: NDArray[np.uint32],
) -> int:
    """Count the rows from `start` into the `size` groups so far, and return the new size.

    Each row of `known` has a group's word, first row and count. They are numbered from 1, since
    `table` holds 0 for an empty slot.
    """
    last, shift = np.uint64(table.size - 1), np.uint64(_leading_zeros(table.size) + 1)
    for row in range(words.size):
        slot, word = (words[row] * _GOLDEN_RATIO) >> shift, np.int64(words[row])
        entry = table[slot]
        while entry and known[entry, 0] != word:
            slot = (slot + np.uint64(1)) & last
            entry = table[slot]
        if not entry:
            size += 1
            if size == len(known):
                return _NO_ROOM_IN_TABLE
            entry = table[slot] = np.uint32(size)
            known[entry, 0], known[entry, 1], known[entry, 2] = word, start + row, 0
        known[entry, 2] += 1
        if ids.size:
            ids[start + row] = entry - 1
    return size


@_kernel
def fold(values: NDArray[np.int64], groups: NDArray[np.uint32], out: NDArray[np.int64]) -> None:
    """Take each value into its group's row of `out`: a sum, a least and a greatest."""
    for row in range(values.size):
        group, value = groups[row], values[row]
        out[group, 0] += value
        out[group, 1] = min(out[group, 1], value)
        out[group, 2] = max(out[group, 2], value)
