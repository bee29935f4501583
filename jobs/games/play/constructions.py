"""Graphs as games of dominoes, after Demaine, Ma and Waingarten (2014)."""

from collections.abc import Collection, Iterable, Sequence

from dominosweep.jobs.common.tiles.hands import Tile, Value, format_value
from dominosweep.jobs.games.play.rules import MAX_PLAYERS, MAX_TILES, as_tile
from dominosweep.pipeline.errors import BadInput, suggest

Edge = tuple[Value, Value]


def hamiltonian_hands(
    vertices: Sequence[Value], edges: Sequence[Edge], players: int = 2
) -> list[list[Tile]]:
    """A cooperative game that is won exactly if the simple graph has a Hamiltonian path.

    The first player's doubles are vertices, and the helper's tiles are the edges between them.
    The spare double keeps the helper from going out.
    """
    spare = _fresh("spare", vertices)
    return _seated([(v, v) for v in vertices], [*edges, (spare, spare)], players)


def geography_hands(
    start: Value, far_side: Sequence[Value], arcs: Sequence[Edge], players: int = 2
) -> list[list[Tile]]:
    """A strict game that the leader wins exactly if the first player loses edge geography.

    Every arc has one end in `far_side`, which does not hold `start`. The follower is geography's
    first player. Each trap and its cap refute a lead other than the start, and the spare doubles
    keep both players from going out.
    """
    taken = {start, *far_side, *(vertex for arc in arcs for vertex in arc)}
    spare, far = _fresh("spare", taken), set(far_side)
    leader = [(_fresh("start", taken), start), *(arc for arc in arcs if arc[0] in far)]
    follower = [arc for arc in arcs if arc[0] not in far]
    for number, vertex in enumerate(far_side, 1):
        trap = _fresh(f"trap{number}", taken)
        follower += [(vertex, trap), (trap, _fresh(f"cap{number}", taken))]
    return _seated([*leader, (spare, spare)], [*follower, (spare, spare)], players)


def _fresh(word: str, taken: Collection[Value]) -> str:
    while word in taken:
        word += "_"
    return word


def _seated(first: list[Tile], second: list[Tile], players: int) -> list[list[Tile]]:
    """With extra seats, which can always move, never change an end and never go out."""
    if players == 2:
        doubles = []
    else:
        doubles = [(v, v) for v in dict.fromkeys(v for tile in first + second for v in tile)]
    tiles = len(first) + len(second) + (players - 2) * len(doubles) * len(first)
    if tiles > MAX_TILES:
        raise BadInput(
            f"The game would have {tiles:,} tiles; the limit is {MAX_TILES:,}. "
            f"Use a smaller graph{' or fewer players' if players > 2 else ''}."
        )
    extra = [double for double in doubles for _ in first]
    return [first, second, *(list(extra) for _ in range(players - 2))]


def reduce_hamiltonian(
    edges: Iterable[Sequence[Value]], *, vertices: Iterable[Value] = (), players: int = 2
) -> list[list[Tile]]:
    """Hands that win under cooperative rules exactly if the graph has a Hamiltonian path.

    `vertices` adds those that are on no edge.

    >>> reduce_hamiltonian([(0, 1)])
    [[(0, 0), (1, 1)], [(0, 1), ('spare', 'spare')]]
    """
    _check_players(players)
    pairs, seen = list(map(as_tile, edges)), set()
    for u, v in pairs:
        if u == v:
            raise BadInput(f"The edge {_named(u, v)} is a loop, which no path uses. Remove it.")
        if (u, v) in seen:
            raise BadInput(
                f"The edge {_named(u, v)} is repeated. Edges have no direction: list each once."
            )
        seen |= {(u, v), (v, u)}
    named = [as_tile((vertex, vertex)) for vertex in vertices] + pairs
    if not named:
        raise BadInput("The graph has no vertices. Give it at least one.")
    return hamiltonian_hands(list({v: 0 for pair in named for v in pair}), pairs, players)


def reduce_geography(
    arcs: Iterable[Sequence[Value]],
    start: Value,
    *,
    vertices: Iterable[Value] = (),
    players: int = 2,
) -> list[list[Tile]]:
    """Hands whose leader wins under strict rules exactly if geography's first player loses.

    In edge geography two players take turns to move one token, from `start`, along unused arcs.
    Whoever cannot move loses. The graph must be bipartite. `vertices` adds those on no arc.
    """
    _check_players(players)
    pairs, seen = list(map(as_tile, arcs)), set()
    neighbours: dict[Value, list[Value]] = {vertex: [] for vertex in vertices}
    for u, v in pairs:
        if (u, v) in seen:
            raise BadInput(
                f"The arc {_named(u, v)} is repeated, which the construction does not allow. "
                "List each arc once."
            )
        seen.add((u, v))
        neighbours.setdefault(u, []).append(v)
        neighbours.setdefault(v, []).append(u)
    if start not in neighbours:
        hint = suggest(str(start), map(str, list(neighbours)[:MAX_TILES])) or " Name a vertex."
        raise BadInput(f"The start {start!r} is not in the graph.{hint}")
    start = as_tile((start, start))[0]
    return geography_hands(start, _far_side(start, neighbours), pairs, players)


def _far_side(start: Value, neighbours: dict[Value, list[Value]]) -> list[Value]:
    """The vertices of the other colour than the start, or than the first of their component."""
    is_far: dict[Value, bool] = {}
    for root in (start, *neighbours):
        queue = [] if root in is_far else [root]
        is_far.setdefault(root, False)
        for u in queue:
            for v in neighbours[u]:
                if v not in is_far:
                    is_far[v] = not is_far[u]
                    queue.append(v)
                elif is_far[v] == is_far[u]:
                    raise BadInput(
                        f"The graph is not bipartite: {_named(u, v)} lies on a cycle of odd "
                        "length, ignoring directions. Every arc must join the two sides."
                    )
    return [vertex for vertex, far in is_far.items() if far]


def _check_players(players: int) -> None:
    if players not in range(2, MAX_PLAYERS + 1):
        raise BadInput(f"A reduction has 2 to {MAX_PLAYERS} players, not {players}.")


def _named(u: Value, v: Value) -> str:
    return f"({format_value(u):.40}, {format_value(v):.40})"
