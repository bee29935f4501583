import itertools
import random
from collections import Counter

import pytest

from dominosweep import check_deck, make_deck
from dominosweep.jobs.dobble.decks import completion


def as_sets(cards):
    return set(map(frozenset, cards))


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
