import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dominosweep import BadInput, check_deck, make_deck
from dominosweep.jobs.dobble.decks import pairs
from dominosweep.jobs.dobble.kernels import pair_kernels
from dominosweep.jobs.dobble.reference import plain

ANY_CARDS = st.lists(st.sets(st.integers(0, 9), min_size=1), min_size=2, max_size=12)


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
