"""Counting the fixed polyominoes of one width that pass a test, without listing them.

A state is a frontier, a set of remainders and a number of cells, and it carries how many partial
shapes have all three. States are stored in order of their frontiers, so a step needs no large hash
table: it gathers the states of one new frontier at a time, in a table that fits the cache.
"""

from collections.abc import Generator

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.polyominoes.kernels.frontiers import Bytes, frontier_steps
from dominosweep.jobs.polyominoes.kernels.remainders import Numbers, advance_sets, fewest_to_pass

Counts = NDArray[np.uint64]

_CELL_BITS = 6  # A state's key is its set's number, followed by so many bits for its cells.
_CELLS = (1 << _CELL_BITS) - 1
_SCATTER = np.uint64(0x9E3779B97F4A7C15)


def count_by_width(width: int, cells: int, unique: bool) -> Generator[None, None, list[int]]:
    """By size up to `cells`, the fixed polyominoes that pass and whose box has this shorter side.

    It yields between steps, so that the caller can stop.
    """
    steps = yield from frontier_steps(width, cells)
    totals = [0] * (cells + 1)
    set_starts, members = np.array([0, 1], np.int32), np.zeros(1, np.int32)
    starts, keys, counts = np.array([0, 1], np.int32), np.zeros(1, np.int32), np.ones(1, np.uint64)
    while steps and len(keys):
        step = steps.pop(0)
        cost, room = int(step.col < width), cells - step.needed
        wanted = _wanted(step.targets, room, cost, starts, keys, len(set_starts) - 1)
        successors, set_starts, members = advance_sets(
            set_starts, members, wanted, width, step.col, unique
        )
        if len(set_starts) >> (31 - _CELL_BITS) or len(keys) >> 30 or len(members) >> 29:
            raise OverflowError("there are too many states to number")
        uncovered = fewest_to_pass(set_starts, members)
        yield
        starts, keys, counts = _gather(
            step.targets, room, cost, successors, cells - uncovered, starts, keys, counts
        )
        if step.col == width and step.row >= width - 1:
            # A box that is higher than wide also stands for the same box on its side.
            boxes = 1 if step.row == width - 1 else 2
            whole = _whole(step.needed, uncovered, starts, keys, counts)
            totals = [total + boxes * int(whole[size]) for size, total in enumerate(totals)]
        yield
    return totals


@kernel
def _add(first: np.uint64, second: np.uint64) -> np.uint64:
    total = first + second
    if total < first:
        raise OverflowError("a count has passed 64 bits")
    return total


@kernel
def _wanted(
    targets: Numbers, room: Bytes, cost: int, starts: Numbers, keys: Numbers, sets: int
) -> NDArray[np.bool_]:
    """Which choices some state can afford, for each set. `room` is the most cells of a target."""
    wanted = np.zeros((sets, 2), np.bool_)
    for source in range(len(targets)):
        for choice in range(2):
            target = targets[source, choice]
            if target >= 0:
                most = room[target] - cost * choice
                for index in range(starts[source], starts[source + 1]):
                    wanted[keys[index] >> _CELL_BITS, choice] |= keys[index] & _CELLS <= most
    return wanted


@kernel
def _gather(
    targets: Numbers,
    room: Bytes,
    cost: int,
    successors: Numbers,
    set_room: Bytes,
    starts: Numbers,
    keys: Numbers,
    counts: Counts,
) -> tuple[Numbers, Numbers, Counts]:
    """The states after a step. Those of frontier f are from `starts[f]` up to `starts[f + 1]`."""
    # For each target, a linked list of its arrivals, `source * 2 + choice`, and their states.
    latest, earlier = np.full(len(room), -1, np.int32), np.empty(2 * len(targets), np.int32)
    arriving = np.zeros(len(room) + 1, np.int64)
    for arrival in range(2 * len(targets)):
        source = arrival >> 1
        target, states = targets[source, arrival & 1], starts[source + 1] - starts[source]
        if target >= 0 and states and room[target] >= 0:
            earlier[arrival], latest[target] = latest[target], arrival
            arriving[target] += states

    new_starts = np.zeros(len(room) + 1, np.int32)
    new_keys, new_counts = np.empty(arriving.sum(), np.int32), np.empty(arriving.sum(), np.uint64)
    # An entry below the current target's start is left from an earlier target, and counts as free.
    table = np.full(8 * arriving.max() + 8, -1, np.int32)
    found = 0
    for target in range(len(room)):
        begin, arrival, bits = found, latest[target], 2
        while 1 << bits < 4 * arriving[target]:
            bits += 1
        while arrival >= 0:
            source, choice = arrival >> 1, arrival & 1
            for index in range(starts[source], starts[source + 1]):
                used = (keys[index] & _CELLS) + cost * choice
                if used > room[target]:
                    continue
                number = successors[keys[index] >> _CELL_BITS, choice]
                if number < 0 or used > set_room[number]:
                    continue
                key = (number << _CELL_BITS) | used
                slot = np.int64((np.uint64(key) * _SCATTER) >> np.uint64(64 - bits))
                while table[slot] >= begin and new_keys[table[slot]] != key:
                    slot = (slot + 1) & ((1 << bits) - 1)
                if table[slot] >= begin:
                    new_counts[table[slot]] = _add(new_counts[table[slot]], counts[index])
                else:
                    table[slot], new_keys[found], new_counts[found] = found, key, counts[index]
                    found += 1
            arrival = earlier[arrival]
        new_starts[target + 1] = found
    return new_starts, new_keys[:found], new_counts[:found]


@kernel
def _whole(
    needed: Bytes, uncovered: Bytes, starts: Numbers, keys: Numbers, counts: Counts
) -> Counts:
    """By size, the shapes that are polyominoes as they stand, and pass the test."""
    totals = np.zeros(_CELLS + 1, np.uint64)
    for frontier in range(len(needed)):
        if needed[frontier] == 0:
            for index in range(starts[frontier], starts[frontier + 1]):
                if uncovered[keys[index] >> _CELL_BITS] == 0:
                    size = keys[index] & _CELLS
                    totals[size] = _add(totals[size], counts[index])
    return totals
