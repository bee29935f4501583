"""Counting Euler circuits without listing them, by taking values out one at a time.

A circuit, up to reversal, is a way to pair the tile halves at each value that leaves a single
loop. Pairing a-u with u-b leaves one tile a-b, so each pairing turns a multigraph into a smaller
one, and multigraphs that come out equal are merged, with their numbers of ways added.

This is a dynamic program over those multigraphs, its *states*. A value is *active* from when a
neighbour is taken out until it is taken out itself, and has a numbered slot meanwhile. A state is
one integer, with a field of bits for each pair of slots that counts the tiles between them.
Doubles need no field: they are what a value's degree lacks.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from dominosweep.pipeline.errors import BadInput

Edge = tuple[int, int]

MOST_STATES = 1 << 22
"""A larger set of states is split in two, and each part is finished alone, to bound memory."""

_MOST_ACTIVE = 64
_STATES_PER_PAUSE = 1 << 16


@dataclass(frozen=True)
class Effort:
    """The progress of a count."""

    share: float
    ahead: int
    """An estimate of the work left: the states held now, times the steps still to come."""


@dataclass(frozen=True)
class _Step:
    """One step of the program: at one value, two tile halves are paired."""

    passages: int
    """How often a circuit passes through the value: half its degree, before this step."""
    added: int
    """The value's original tiles, which join the state at its first step."""
    fields: tuple[tuple[int, int], ...]
    """For each other active value, its slot and the bit offset of the field that they share."""


def count_circuits(edges: Iterable[Edge]) -> Generator[Effort, None, int]:
    """Count the Euler circuits, up to reversal, of a non-empty multigraph with even degrees.

    The count is the generator's return value. It yields about ten times a second, so that its
    caller can show progress or give up.
    """
    graph, factor = _simplified(edges)
    if not (graph and factor):
        return factor
    width = max(sum(row.values()) for row in graph.values()).bit_length()
    steps, total = list(_plan(graph, width)), 0
    waiting = [(0, {0: 1})]
    while waiting:
        first, states = waiting.pop()
        for index in range(first, len(steps)):
            # The more sets of states are waiting, the less memory is left for this one.
            while len(states) > 1 + MOST_STATES // (1 + len(waiting)):
                half = dict(islice(states.items(), len(states) // 2))
                waiting.append((index, dict(islice(states.items(), len(half), None))))
                states = half
            states = yield from _advance(states, steps, index, width)
        total += states.get(0, 0)
    return factor * total


def _simplified(edges: Iterable[Edge]) -> tuple[dict[int, Counter[int]], int]:
    """Remove doubles and values of degree 2. Returns the rest, and the ways to put them back.

    If nothing is left, that number of ways is the whole count.
    """
    graph: dict[int, Counter[int]] = defaultdict(Counter)
    degree: Counter[int] = Counter()
    for a, b in edges:
        degree.update((a, b))
        if a != b:
            graph[a][b] += 1
            graph[b][a] += 1
    factor, unchecked = 1, list(degree)
    while unchecked:
        if (value := unchecked.pop()) not in degree:
            continue
        row = graph[value]
        passages = row.total() // 2
        if passages == 0 and len(degree) > 1:
            return {}, 0
        # A double goes into any passage through its value, either way round.
        factor *= math.prod(2 * n for n in range(max(passages, 1), degree[value] // 2))
        degree[value] = 2 * passages
        if passages <= 1:
            ends = list(row.elements())
            del graph[value], degree[value]
            for end, other in zip(ends, reversed(ends), strict=True):
                graph[end].pop(value, None)
                if end != other:
                    graph[end][other] += 1
                else:
                    unchecked.append(end)
    return dict(graph), factor


def _place(slot: int, other: int, width: int) -> int:
    """The bit offset, in a state, of the field for two slots."""
    return (math.comb(max(slot, other), 2) + min(slot, other)) * width


def _plan(graph: dict[int, Counter[int]], width: int) -> Iterator[_Step]:
    """The steps, taking next the value that brings in the fewest new values, then tiles."""
    left = set(graph)
    passages = {value: row.total() // 2 for value, row in graph.items()}
    slots: dict[int, int] = {}

    def cost(value: int) -> tuple[int, ...]:
        ahead = {other: n for other, n in graph[value].items() if other in left}
        return len(ahead.keys() - slots.keys()), sum(ahead.values()), passages[value], value

    while left:
        value = min(slots or left, key=cost)
        for each in (value, *graph[value]):
            if each in left and each not in slots:
                slots[each] = min(set(range(len(slots) + 1)) - set(slots.values()))
            if len(slots) > _MOST_ACTIVE:
                raise BadInput(
                    "This hand is too tangled to count: it would mean tracking more than "
                    f"{_MOST_ACTIVE} values at once. Use fewer tiles."
                )
        left.remove(value)
        slot = slots.pop(value)
        fields = tuple((other, _place(slot, other, width)) for other in slots.values())
        added = sum(
            n << _place(slot, slots[v], width) for v, n in graph[value].items() if v in left
        )
        # The last passage of the last value closes the circuit, and needs no pairing.
        for remaining in range(passages[value], 0 if left else 1, -1):
            yield _Step(remaining, added if remaining == passages[value] else 0, fields)


def _advance(
    states: dict[int, int], steps: list[_Step], index: int, width: int
) -> Generator[Effort, None, dict[int, int]]:
    """Apply one step to every state. Returns the new states, each with its number of ways."""
    step = steps[index]
    mask = sum(((1 << width) - 1) << place for _, place in step.fields)
    known: dict[int, list[tuple[int, int]]] = {}
    following: dict[int, int] = {}
    ways_to, entries = following.get, iter(states.items())
    while some := list(islice(entries, _STATES_PER_PAUSE)):
        yield Effort(index / len(steps), max(len(states), len(following)) * (len(steps) - index))
        for state, ways in some:
            if (moves := known.get(row := state & mask)) is None:
                moves = known[row] = _moves(row + step.added, step, width)
            for change, choices in moves:
                after = state + change
                following[after] = ways_to(after, 0) + ways * choices
    return following


def _moves(row: int, step: _Step, width: int) -> list[tuple[int, int]]:
    """Each change to the state, with its number of ways, for the tiles at the step's value."""
    full = (1 << width) - 1
    tiles = [(slot, place, n) for slot, place in step.fields if (n := row >> place & full)]
    if sum(n for *_, n in tiles) < 2 * step.passages:
        # With only a double left, this value would close a loop of its own.
        return [(step.added, 2 * (step.passages - 1))] if step.passages > 1 else []
    (slot, place, n), *others = tiles
    taken = step.added - (1 << place)
    moves = [(taken - (1 << at) + (1 << _place(slot, to, width)), k) for to, at, k in others]
    return moves + ([(taken - (1 << place), n - 1)] if n > 1 else [])
