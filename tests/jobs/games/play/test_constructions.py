import itertools
import random

import networkx as nx
import pytest

from dominosweep.jobs.games.play.constructions import reduce_geography, reduce_hamiltonian
from dominosweep.jobs.games.play.solve import solve_game
from dominosweep.jobs.games.reference import direct
from dominosweep.pipeline.errors import BadInput


def test_a_winning_line_gives_a_hamiltonian_path():
    rng, answers = random.Random(1), set()
    for seed in range(40):
        numbered = nx.gnp_random_graph(rng.randint(1, 7), 0.45, seed)
        graph = nx.relabel_nodes(numbered, {0: "spare", 1: "spare_"})
        hands = reduce_hamiltonian(graph.edges, vertices=graph, players=rng.choice([2, 3, 8]))
        kind, yes, path = solve_game(hands, "cooperative").graph
        expected = direct.some_order_is_a_path(len(graph), list(numbered.edges))
        assert (kind, yes) == ("hamiltonian", expected)
        assert (nx.is_simple_path(graph, path) and len(path) == len(graph)) if yes else not path
        answers.add(yes)
    assert answers == {True, False}


def test_a_best_line_gives_best_play_in_geography():
    rng, answers = random.Random(2), set()
    pairs = list(itertools.product(["start", "cap1", 0], ["trap1", "spare", 1, "cap2"]))
    for _ in range(60):
        arcs = rng.sample(pairs + [pair[::-1] for pair in pairs], rng.randint(1, 14))
        start, players = rng.choice(rng.choice(arcs)), rng.choice([2, 3, 4, 8])
        teams = ["A", "B", *rng.choices("AB", k=players - 2)]
        hands = reduce_geography(arcs, start, players=players)
        kind, yes, path = solve_game(hands, "strict", teams=teams).graph
        assert (kind, path[0]) == ("geography", start)
        unused, mover_wins = frozenset(arcs), yes
        for arc in itertools.pairwise(path):
            assert arc in unused
            assert direct.geography_by_definition(arc[0], unused) == mover_wins
            unused, mover_wins = unused - {arc}, not mover_wins
        assert not mover_wins
        assert path[-1] not in {tail for tail, _ in unused}
        answers.add(yes)
    assert answers == {True, False}


def test_only_a_true_reduction_under_its_own_rules_is_translated():
    first, helper = hands = reduce_hamiltonian([(0, 1), (1, 2)])
    assert solve_game(hands, "strict").graph is None
    assert solve_game(hands, "cooperative", turn=2).graph is None
    assert solve_game([[*first, (0, 0)], helper], "cooperative").graph is None
    leader, follower = hands = reduce_geography([(0, 1), (1, 2)], 0)
    assert solve_game(hands, "strict", teams="AA").graph is None
    assert solve_game([leader, [(0, 1), *follower]], "strict").graph is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: reduce_hamiltonian([(0, 1), (1, 0)]), r"\(1, 0\) is repeated"),
        (lambda: reduce_hamiltonian([(0, 0)]), "is a loop"),
        (lambda: reduce_hamiltonian([]), "no vertices"),
        (lambda: reduce_hamiltonian([(0, 1)], players=1), "2 to 8 players"),
        (lambda: reduce_hamiltonian(nx.path_graph(40).edges, players=8), "the limit is 5,000"),
        (lambda: reduce_geography([(0, 1), (0, 1)], 0), r"\(0, 1\) is repeated"),
        (lambda: reduce_geography([(0, 1), (2, 3), (3, 4), (2, 4)], 0), "not bipartite"),
        (lambda: reduce_geography([(0, 0)], 0), "not bipartite"),
        (lambda: reduce_geography([("home", 1)], "hom"), "not in the graph. Did you mean 'home'"),
    ],
)
def test_bad_graphs_are_refused_with_the_cause(make, message):
    with pytest.raises(BadInput, match=message):
        make()
