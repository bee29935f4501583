import itertools
from fractions import Fraction

import pytest

from dominosweep.jobs.chains.lines.odds import games_needed, odds_figures, scientific, years_for
from dominosweep.jobs.chains.lines.simulation import simulate
from dominosweep.pipeline.errors import BadInput


def test_games_needed_is_the_first_number_that_is_enough():
    shares = {Fraction(a, b) for b in (2, 3, 4, 8, 9, 16, 27) for a in range(1, b)}
    for probability, confidence in itertools.product(shares, repeat=2):
        games = games_needed(probability, confidence)
        assert (1 - probability) ** games <= 1 - confidence < (1 - probability) ** (games - 1)


def test_a_hair_on_either_side_of_a_whole_number_of_games():
    exact, hair = 1 - Fraction(2, 3) ** 50, Fraction(1, 10**200)
    assert [games_needed(Fraction(1, 3), exact + n * hair) for n in (-1, 0, 1)] == [50, 50, 51]


def test_certainty_and_impossibility():
    assert [games_needed(1), games_needed(1, 1), games_needed(0, 0)] == [1, 1, 0]
    assert games_needed(0) is games_needed(Fraction(1, 2), 1) is None
    assert odds_figures(0, 8)["years"] is odds_figures(0, 8)["one_in"] is None
    with pytest.raises(BadInput, match="confidence 95"):
        games_needed(0, 95)


def test_numbers_past_the_range_of_floats_keep_their_digits():
    figures = odds_figures(3, 10**5000)
    assert figures["probability"] == "3.000000000e-5000"
    assert figures["games_for_even_odds"] // 10**4980 == 23104906018664843647
    assert scientific(Fraction(99_999_999_996)) == "1.000000000e+11"
    assert years_for(1461, 2) == 2


def test_simulated_games_are_won_at_the_exact_rate():
    wins = [simulate(double, 480_000, 1, lambda share: None) for double in range(4)]
    assert (wins[0], wins[3]) == (480_000, 0)
    assert wins[1] == pytest.approx(80_000, abs=1000)
    assert wins[2] == pytest.approx(1000, abs=120)
