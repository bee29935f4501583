"""The graph problems themselves, solved without dominoes. Vertices count from 0.

Each problem has a quick solver, which sweeps use, and a slow one that follows the definition.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

Edge = tuple[int, int]


def has_hamiltonian_path(vertices: int, edges: Sequence[Edge]) -> bool:
    """Whether some path visits every vertex once, by a depth-first search that notes dead ends."""
    neighbours, everything, failed = [0] * vertices, (1 << vertices) - 1, set()
    for u, v in edges:
        neighbours[u] |= 1 << v
        neighbours[v] |= 1 << u

    def extends(visited: int, choices: int) -> bool:
        while choices:
            bit = choices & -choices
            choices ^= bit
            if (path := (visited | bit, bit)) not in failed:
                if extends(path[0], neighbours[bit.bit_length() - 1] & ~visited):
                    return True
                failed.add(path)
        return visited == everything

    return extends(0, everything)


def some_order_is_a_path(vertices: int, edges: Sequence[Edge]) -> bool:
    """Whether there is a Hamiltonian path, by trying every order of the vertices."""
    joined = {*edges, *((v, u) for u, v in edges)}
    orders = itertools.permutations(range(vertices))
    return any(joined.issuperset(itertools.pairwise(order)) for order in orders)


def first_wins_geography(start: int, arcs: Sequence[Edge]) -> bool:
    """Whether the first player wins edge geography, with the unused arcs as bit masks."""
    unused: dict[int, int] = defaultdict(int)
    for u, v in arcs:
        unused[u] |= 1 << v

    def wins(vertex: int) -> bool:
        heads = choices = unused[vertex]
        won = False
        while choices and not won:
            bit = choices & -choices
            choices ^= bit
            unused[vertex] = heads ^ bit
            won = not wins(bit.bit_length() - 1)
        unused[vertex] = heads
        return won

    return wins(start)


def geography_by_definition(start: int, arcs: frozenset[Edge]) -> bool:
    """Whether the first player wins edge geography: some arc leaves the opponent a lost game."""
    return any(not geography_by_definition(v, arcs - {(u, v)}) for u, v in arcs if u == start)
