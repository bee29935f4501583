import pytest

from dominosweep.jobs.games.play import constructions, rules
from dominosweep.jobs.games.sweeps.reductions import REDUCTIONS, Reductions
from dominosweep.pipeline.data.columns import to_rows
from dominosweep.pipeline.data.keep import NO_ROWS
from dominosweep.pipeline.data.params import validate
from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.sweeps.compute import Computation


def swept(**given):
    """The figures, and the graphs on which the two answers differ."""
    params = Reductions(**given)
    computation, size = Computation(REDUCTIONS, params, NO_ROWS), REDUCTIONS.size(params)
    figures = REDUCTIONS.figures(params, to_rows(computation.write(0, size, None).groups))
    batches = computation.rows(0, size, REDUCTIONS.columns) if figures["disagreements"] else ()
    return figures, [row["graph"] for batch in batches for row in to_rows(batch) if row["disagree"]]


# These counts were computed by another program.
@pytest.mark.parametrize(
    ("params", "yes"),
    [
        *(
            ({"kind": "hamiltonian", "vertices": vertices}, yes)
            for vertices, yes in enumerate([1, 1, 4, 34, 633], 1)
        ),
        *(
            ({"kind": "geography", "a": a, "b": b}, yes)
            for a, b, yes in [(1, 1, 1), (2, 2, 91), (2, 3, 2037), (3, 2, 1157)]
        ),
    ],
    ids=str,
)
def test_small_sweeps_have_the_known_counts_and_no_disagreement(params, yes):
    figures, _ = swept(**params)
    assert (figures["yes"], figures["disagreements"]) == (yes, 0)


@pytest.mark.parametrize("players", [3, 4, 8])
def test_extra_seats_change_no_answer(players):
    figures, _ = swept(kind="hamiltonian", vertices=4, players=players)
    assert figures == {"instances": 64, "yes": 34, "disagreements": 0}
    figures, _ = swept(kind="geography", a=2, b=2, players=players)
    assert figures == {"instances": 256, "yes": 91, "disagreements": 0}


def test_the_sweep_notices_a_missing_spare_double(monkeypatch):
    def broken(vertices, edges, players):
        first, helper = whole(vertices, edges, players)
        return [first, helper[:-1] or helper]

    whole = constructions.hamiltonian_hands
    monkeypatch.setattr(constructions, "hamiltonian_hands", broken)
    assert swept(kind="hamiltonian", vertices=2)[1] == ["0-1"]


@pytest.mark.parametrize(
    ("change", "vertices", "witness"),
    [({"stuck": (-1, 1)}, 4, "0-1 0-2 0-3"), ({"passing": True}, 5, "0-1 0-2 0-3 0-4 1-2")],
    ids=["a stuck helper wins", "passing is allowed"],
)
def test_the_sweep_notices_broken_rules(monkeypatch, change, vertices, witness):
    broken = rules.rule_table("cooperative", "outcome", 2)._replace(**change)
    monkeypatch.setattr(rules, "rule_table", lambda *_: broken)
    # Passing makes the search count pips, so the spare value has to be a number.
    monkeypatch.setattr(constructions, "_unused", lambda word, taken: len(taken))
    assert witness in swept(kind="hamiltonian", vertices=vertices)[1]


def test_the_sweep_notices_a_geography_without_traps(monkeypatch):
    def broken(*arguments):
        leader, follower = whole(*arguments)
        return [leader, [tile for tile in follower if "trap" not in str(tile)]]

    whole = constructions.geography_hands
    monkeypatch.setattr(constructions, "geography_hands", broken)
    assert swept(kind="geography", a=2, b=2)[0]["disagreements"] > 0


@pytest.mark.parametrize(
    ("given", "message"),
    [({"vertices": 3}, "takes a=N and b=N"), ({"a": 1, "b": 20, "players": 8}, "5,000")],
)
def test_bad_parameters_are_refused_with_the_cause(given, message):
    with pytest.raises(BadInput, match=message):
        validate(REDUCTIONS, {"kind": "geography"} | given)
