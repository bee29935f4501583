import itertools
from collections import Counter

import numpy as np
import pytest

from dominosweep import BadInput, RunFailed, make_deck
from dominosweep.jobs.dobble.decks import making, orders, planes
from dominosweep.jobs.dobble.reference import plain


def overlaps(cards):
    return Counter(len(a & b) for a, b in itertools.combinations(map(set, cards), 2))


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5, 7, 8, 9, 11, 16, 25, 27])
def test_a_prime_power_gives_a_full_deck(order, caplog):
    cards, size = make_deck(order + 1), order**2 + order + 1
    assert len(cards) == size
    assert Counter(itertools.chain(*cards)) == dict.fromkeys(range(1, size + 1), order + 1)
    assert set(overlaps(cards)) == {1}
    assert caplog.text == ""


def test_every_field_up_to_the_limit_is_one():
    rng = np.random.default_rng(0)
    for order in filter(orders.prime_power, range(2, orders.MAX_ORDER + 1)):
        plus, times = vars(planes.field(order)).values()
        assert (np.sort(times[1:]) == np.arange(order)).all()
        a, b, c = rng.integers(order, size=(3, 500))
        assert (times[a, plus[b, c]] == plus[times[a, b], times[a, c]]).all()
        assert (times[a, times[b, c]] == times[times[a, b], c]).all()


@pytest.mark.parametrize(
    ("symbols", "count", "why"),
    [(7, 31, "Bruck-Ryser"), (11, 91, "computer search"), (13, 133, "open"), (16, 183, "open")],
)
def test_other_orders_give_a_smaller_deck_and_the_reason(symbols, count, why, caplog):
    cards = make_deck(symbols)
    assert [len(set(card)) for card in cards] == [symbols] * count
    assert set(overlaps(cards)) == {1}
    assert not set.intersection(*map(set, cards))
    assert why in caplog.text
    with pytest.raises(BadInput, match=f"{why}.*from 3 to {count}"):
        make_deck(symbols, count + 1)


def test_the_orders_that_are_ruled_out():
    known = {order: orders.existence(order) for order in range(2, 257)}
    assert known == {order: plain.existence(order) for order in known}
    assert [q for q in range(2, 40) if known[q] == "bruck_ryser"] == [6, 14, 21, 22, 30, 33, 38]
    assert [q for q in range(2, 27) if known[q] == "open"] == [12, 15, 18, 20, 24, 26]


@pytest.mark.parametrize("symbols", [3, 4, 5, 7, 8])
def test_any_number_of_cards_makes_a_game(symbols):
    for count in range(3, len(make_deck(symbols)) + 1):
        cards = make_deck(symbols, count)
        uses = Counter(itertools.chain(*cards))
        assert len(cards) == count > max(uses.values())
        assert sorted(uses) == list(range(1, len(uses) + 1))
        assert set(overlaps(cards)) == {1}


@pytest.mark.parametrize("arguments", [(1,), (258,), (10**30,), (3.0,), (8, 2), (8, 58), (8, -1)])
def test_impossible_sizes_are_refused(arguments):
    with pytest.raises(BadInput, match="Cannot make"):
        make_deck(*arguments)


def test_a_faulty_construction_is_withheld(monkeypatch):
    monkeypatch.setattr(planes, "field", planes.modular)
    with pytest.raises(RunFailed, match="failed its check"):
        make_deck(5)


def test_too_few_symbols_names_the_largest_full_deck():
    deck = making.build(8)
    for available, remedy in [(56, "--symbols 6, with 31"), (30, "--symbols 5"), (2, "needs 3")]:
        with pytest.raises(BadInput, match=f"need 57 different words.*has {available}.*{remedy}"):
            making.require_enough(deck, available, "words", "list")
