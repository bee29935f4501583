import itertools
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dominosweep import BadInput, RunFailed, check_deck, make_deck
from dominosweep.jobs.dobble.decks import completion, making, orders, pairs, planes
from dominosweep.jobs.dobble.kernels import pair_kernels
from dominosweep.jobs.dobble.reference import plain
from dominosweep.jobs.dobble.sweeps.decks import DECKS
from dominosweep.pipeline.data.columns import to_rows
from dominosweep.pipeline.data.keep import NO_ROWS
from dominosweep.pipeline.sweeps.compute import Computation

ANY_CARDS = st.lists(st.sets(st.integers(0, 9), min_size=1), min_size=2, max_size=12)


def overlaps(cards):
    return Counter(len(a & b) for a, b in itertools.combinations(map(set, cards), 2))


def as_sets(cards):
    return set(map(frozenset, cards))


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


@given(ANY_CARDS, st.sampled_from([1, 500, 10**8]))
def test_the_kernel_and_its_twin_agree_with_sets(cards, steps):
    later = [[len(a & b) for b in cards[i + 1 :]] for i, a in enumerate(cards)]
    expected = [(sizes.count(0), sum(size > 1 for size in sizes)) for sizes in later]
    assert list(plain.bad_partners(cards)) == expected
    flat, sizes = np.array([*itertools.chain(*cards)]), np.array([*map(len, cards)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pair_kernels, "_STEPS_A_CALL", steps)
        patch.setattr(pairs, "_WORTH_A_KERNEL", 0)
        assert list(map(tuple, pairs.bad_partners(flat, sizes))) == expected


def test_257_shared_symbols_are_not_one(monkeypatch):
    monkeypatch.setattr(pairs, "_WORTH_A_KERNEL", 0)
    assert check_deck([range(257), range(257)]).bad_pairs == 1


@given(ANY_CARDS)
def test_check_names_exactly_the_bad_pairs(cards):
    numbered = itertools.combinations(enumerate(cards, 1), 2)
    expected = [(i, j, a & b) for (i, a), (j, b) in numbered if len(a & b) != 1]
    check = check_deck(cards)
    assert [(i, j, set(shared)) for i, j, shared in check.pairs] == expected
    assert check.bad_pairs == len(expected)
    assert not (expected and check.valid)


def test_one_wrong_symbol_in_a_large_deck_is_found():
    cards = make_deck(65)
    cards[-2][0] = "stray"
    check = check_deck(cards)
    assert check.bad_pairs == 64
    assert {(b, shared) for _, b, shared in check.pairs} == {(len(cards) - 1, ())}


@pytest.mark.parametrize(
    ("cards", "fault", "expected"),
    [
        (["abb", "acd", "bce"], "repeated_symbols", {1: ("b",)}),
        (["abx", "acyz", "bcw"], "uneven_cards", {2: 4}),
        (["abc", "ade", "afg"], "common_symbols", ("a",)),
    ],
)
def test_a_deck_without_bad_pairs_can_be_invalid(cards, fault, expected):
    check = check_deck(map(list, cards))
    assert (check.valid, check.bad_pairs, getattr(check, fault)) == (False, 0, expected)


@pytest.mark.parametrize(
    "cards", [[], [[1]], ["ab", "ac"], [[1], []], [range(1001)] * 2, itertools.repeat([1])]
)
def test_what_is_no_deck_is_refused(cards):
    with pytest.raises(BadInput):
        check_deck(cards)


def test_endless_matches_are_refused(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_MATCHES", 10**8)
    with pytest.raises(BadInput, match="no deck"):
        check_deck([range(10)] * 20_000)


@pytest.mark.parametrize(
    ("symbols", "lost"), [(3, 2), (5, 4), (8, 1), (8, 2), (8, 7), (8, 15), (10, 20), (33, 32)]
)
def test_lost_cards_are_worked_out(symbols, lost):
    cards = make_deck(symbols)
    random.Random(lost).shuffle(cards)
    check = check_deck(cards[lost:])
    assert (check.valid, check.completion) == (True, "found")
    assert as_sets(check.missing_cards) == as_sets(cards[:lost])


def test_a_symbol_lost_with_all_its_cards_is_replaced():
    cards = make_deck(8)
    check = check_deck(card for card in cards if 1 not in card)
    expected = [["(new symbol)", *card[1:]] for card in cards if 1 in card]
    assert as_sets(check.missing_cards) == as_sets(expected)


def test_missing_cards_are_named_only_if_no_others_would_do():
    def completions(cards):
        fitting = [
            card
            for card in map(frozenset, itertools.combinations(range(13), 4))
            if all(len(card & other) == 1 for other in cards)
        ]
        decks = [([], fitting)]
        for _ in range(13 - len(cards)):
            decks = [
                ([*deck, card], [other for other in rest[i + 1 :] if len(card & other) == 1])
                for deck, rest in decks
                for i, card in enumerate(rest)
            ]
        return [set(deck) for deck, _ in decks]

    rng, outcomes = random.Random(1), Counter()
    for _ in range(60):
        kept, numbers = rng.sample(make_deck(4), rng.randint(5, 9)), {}
        cards = [[numbers.setdefault(symbol, len(numbers)) for symbol in card] for card in kept]
        outcome, missing = completion.complete(cards)
        ways = completions(as_sets(cards))
        assert ways == [as_sets(missing)] if outcome == "found" else len(ways) > 1
        outcomes[outcome] += 1
    assert set(outcomes) == {"found", "undetermined"}


def test_a_valid_deck_may_have_no_completion(monkeypatch):
    assert check_deck(make_deck(8)).completion == "full"
    assert check_deck(make_deck(7)).completion == "impossible"
    assert check_deck([*card, -n] for n, card in enumerate(make_deck(3))).completion == "impossible"
    monkeypatch.setattr(completion, "_MAX_STEPS", 5)
    assert check_deck(make_deck(8, 55)).completion == "undetermined"


def test_shift_works_exactly_at_the_primes():
    params = DECKS.params(max_order=32)
    computation = Computation(DECKS, params, NO_ROWS)
    rows = [row for batch in computation.rows(0, 31, DECKS.columns) for row in to_rows(batch)]
    shift = {row["order"]: row["bad_pairs"] for row in rows if row["construction"] == "shift"}
    assert [shift[order] for order in (4, 6, 7, 8, 9, 10)] == [32, 324, 0, 768, 729, 2500]
    assert [q for q in shift if not shift[q]] == [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31]
    assert DECKS.figures(params, to_rows(computation.write(0, 31, None).groups)) == {
        "valid_decks": 29,
        "invalid_decks": 20,
        "pairs_checked": sum(row["cards"] * (row["cards"] - 1) // 2 for row in rows),
        "valid_shift_decks": 11,
        "shift_exceptions": 0,
        "invalid_field_decks": 0,
        "impossible_orders": 6,
        "open_orders": 7,
    }
    assert DECKS.show(params, rows[4]).splitlines()[1:3] == [
        "The shift construction gives 32 bad pairs.",
        " 1  5  9 13 17",
    ]
