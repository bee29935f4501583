"""Counting the boards that pass a test without visiting them.

Cells are decided one at a time, in reading order, as present or absent. Partial boards that no
later cell can tell apart share a *state*, and only their number is kept. `census_steps` says what a
state is for each test. This module stores the states, and merges those that become equal.

Most words of a state are zero, so states lie end to end as *records*: the number of partial boards
in 63-bit limbs, a bit for each word that is not zero, and then those words.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, lowest
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.census_steps import Flags, Words, step_frontiers, step_pieces

Sizes = NDArray[np.int64]

_LIMB_BITS = 63
_WORDS_AT_ONCE = 1 << 14  # So that unpacked states stay in the processor's cache.
_CHUNKS_PER_YIELD = 64
_AHEAD = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)
# The top of a hash chooses the slot. The slot holds the bottom of the hash, and below that the
# place of the record plus one.
_SLOT_SHIFT, _PLACE_BITS = np.uint64(30), np.uint64(40)


def census(test: str, width: int, length: int) -> Iterator[int | None]:
    """Yield None now and then, so that the caller can stop, and at last how many boards pass."""
    cells, set_words = width * length, max(1, (1 << width) // 64)
    words = {"components": 2, "tileable": set_words, "unique": 2 * set_words}[test]
    limbs, chunk = cells // _LIMB_BITS + 1, max(_WORDS_AT_ONCE // words, 1)
    states, counts = np.zeros((chunk, words), np.uint64), np.zeros((chunk, limbs), np.uint64)
    successors, alive = np.zeros((2 * chunk, words), np.uint64), np.ones(2 * chunk, np.bool_)
    longest = limbs + (words + 63) // 64 + words
    packed, sizes = np.empty((2 * chunk, longest + 1), np.uint64), np.empty(2 * chunk, np.int64)

    successors[0, 0], counts[0, 0] = test != "components", 1
    records, following = np.empty((2, longest), np.uint64)
    slots = np.zeros(2, np.uint64)
    _pack(successors[:1], alive, counts, packed, sizes)
    end = _merge(packed[:1], sizes, limbs, slots, records, 0)
    turns = itertools.count(1)
    for cell in range(cells):
        right, down = (cell + 1) % width > 0, cell + width < cells
        # The states at most double, so the table stays under two thirds full.
        slots = np.zeros(1 << int(3 * np.count_nonzero(slots)).bit_length(), np.uint64)
        read = used = 0
        for _ in range(end):
            size, read = _unpack(records[:end], read, states, counts)
            if test == "components":
                step_pieces(states[:size], width, length, cell, successors[: 2 * size], alive)
            else:
                step_frontiers(
                    states[:size], set_words, cell % width, right, down, successors, alive
                )
            if used + packed.size > following.size:
                following = _enlarged(following[:used], 2 * max(end, used) + packed.size)
            _pack(successors[: 2 * size], alive, counts, packed, sizes)
            used = _merge(packed[: 2 * size], sizes, limbs, slots, following, used)
            if next(turns) % _CHUNKS_PER_YIELD == 0:
                yield None
            if read == end:
                break
        records, following, end = following, records, used
    # No domino may cross the last line and no piece may end unbalanced, so one state is left.
    yield sum(int(records[limb]) << (_LIMB_BITS * limb) for limb in range(limbs))


def _enlarged(records: Words, size: int) -> Words:
    """A copy with room after it, which takes no memory until it is written."""
    larger = np.empty(size, np.uint64)
    larger[: records.size] = records
    return larger


def _fetch(typing_context: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, number = builder.gep(data, [arguments[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # Data, to be read soon.
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


_prefetch = cast(Callable[[Words, np.int64], None], intrinsic(_fetch))
"""Ask for a word to be brought into the cache. Past the end of the array, this does no harm."""


@kernel
def _unpack(records: Words, read: int, states: Words, counts: Words) -> tuple[int, int]:
    """Fill `states` and `counts` from the place `read`. Returns how many, and the next place."""
    size, words = 0, states.shape[1]
    while size < len(states) and read < records.size:
        for limb in range(counts.shape[1]):
            counts[size, limb] = records[read + limb]
        for word in range(words):
            states[size, word] = ZERO
        marks = read + counts.shape[1]
        read = marks + (words + 63) // 64
        for group in range(read - marks):
            present = records[marks + group]
            while present:
                states[size, 64 * group + lowest(present)] = records[read]
                present &= present - ONE
                read += 1
        size += 1
    return size, read


@kernel
def _pack(states: Words, alive: Flags, counts: Words, packed: Words, sizes: Sizes) -> None:
    """Write each state's record, with `counts[i // 2]` for state i, and its size: 0 if it is dead.

    The last word of each row of `packed` gets a hash of the state. `states` is left all zero.
    """
    limbs, words = counts.shape[1], states.shape[1]
    for index in range(len(states)):
        for limb in range(limbs):
            packed[index, limb] = counts[index // 2, limb]
        end, code = limbs + (words + 63) // 64, ZERO
        for group in range((words + 63) // 64):
            present = ZERO
            for bit in range(np.uint64(min(words, 64))):
                present |= np.uint64(states[index, np.uint64(64 * group) + bit] != 0) << bit
            packed[index, limbs + group] = present
            while present:
                word = np.uint64(64 * group + lowest(present))
                present &= present - ONE
                value, states[index, word] = states[index, word], ZERO
                packed[index, np.uint64(end)] = value
                end += 1
                code = (code ^ (code >> np.uint64(29)) ^ value) * _ODD + word
        packed[index, -1] = (code ^ (code >> np.uint64(32))) * _ODD
        sizes[index] = end if alive[index] else 0


@kernel
def _merge(packed: Words, sizes: Sizes, limbs: int, slots: Words, records: Words, used: int) -> int:
    """Append each packed state to `records`, or add its count if it is there. Returns their end.

    `slots` is a hash table. Nearly every look-up would wait for memory twice, so a state's slot,
    and then the record that the slot names, are asked for some turns ahead.
    """
    last_slot = slots.size - 1
    for index in range(-2 * _AHEAD, len(packed)):
        if index + 2 * _AHEAD < len(packed):
            _prefetch(slots, np.int64(packed[index + 2 * _AHEAD, -1] >> _SLOT_SHIFT) & last_slot)
        if 0 <= index + _AHEAD < len(packed):
            slot = np.int64(packed[index + _AHEAD, -1] >> _SLOT_SHIFT) & last_slot
            for word in range(0, sizes[index + _AHEAD] + 7, 8):
                _prefetch(records, np.int64(slots[slot] % (ONE << _PLACE_BITS)) + word - 1)
        if index < 0 or not sizes[index]:
            continue
        size, tag = np.uint64(sizes[index]), packed[index, -1] << _PLACE_BITS
        slot = np.int64(packed[index, -1] >> _SLOT_SHIFT) & last_slot
        while slots[slot]:
            if (slots[slot] ^ tag) >> _PLACE_BITS == 0:
                # Unequal sizes show in the bits that mark the words, before either record ends.
                place, same = (slots[slot] ^ tag) - ONE, np.uint64(limbs)
                while same < size and records[place + same] == packed[index, same]:
                    same += ONE
                if same == size:
                    break
            slot = (slot + 1) & last_slot
        if slots[slot]:
            place, carry = (slots[slot] ^ tag) - ONE, ZERO
            for limb in range(np.uint64(limbs)):
                total = records[place + limb] + packed[index, limb] + carry
                carry = total >> np.uint64(_LIMB_BITS)
                records[place + limb] = total ^ (carry << np.uint64(_LIMB_BITS))
        else:
            slots[slot] = tag | np.uint64(used + 1)
            for word in range(size):
                records[np.uint64(used) + word] = packed[index, word]
            used += sizes[index]
    return used
