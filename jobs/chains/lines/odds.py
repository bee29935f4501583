"""The odds that a random layout is valid, and how long one must play to see it. All are exact."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from numbers import Rational

from flint import arb, ctx, fmpq

from dominosweep.pipeline.errors import BadInput

GAMES_A_DAY = 720
DAYS_A_YEAR = Fraction(1461, 4)
EVEN = Fraction(1, 2)

Chance = Fraction | float | str

MEANINGS = {
    "valid_layouts": "have all touching halves matching",
    "total_layouts": "orders and turnings of the tiles",
    "probability": "that a random layout is valid",
    "one_in": "layouts is valid",
    "games_for_even_odds": "give at least even odds of a valid one",
    "years": f"at {GAMES_A_DAY} games a day",
}

_TEN_DIGITS = Context(prec=10, Emin=MIN_EMIN, Emax=MAX_EMAX)


def games_needed(probability: Chance, confidence: Chance = EVEN) -> int | None:
    """The least n for which 1 - (1 - probability)^n is at least `confidence`, found exactly.

    Parameters
    ----------
    probability : the chance of winning one game: a number, or text such as "1/6" or "5%".
    confidence : the chance of at least one win that is wanted.

    Returns
    -------
    The number of games, or None if no number is enough.

    Examples
    --------
    >>> games_needed(Fraction(1, 6)), games_needed(Fraction(1, 2), Fraction(7, 8))
    (4, 3)
    """
    loss, allowed = 1 - _chance(probability, "probability"), 1 - _chance(confidence, "confidence")
    if allowed == 1 or loss == 0:
        return int(allowed < 1)
    if allowed == 0 or loss == 1:
        return None
    bits = 64 + 2 * loss.denominator.bit_length()
    while True:
        with ctx.workprec(bits):
            above, below = (arb(fmpq(x.numerator, x.denominator)).log() for x in (allowed, loss))
            ratio = above / below
            if (games := ratio.ceil().unique_fmpz()) is not None:
                return int(games)
            near = ratio.unique_fmpz()
        # If the ratio is exactly a whole number, no precision decides its ceiling. That number is
        # then small, so compare the powers exactly.
        if near is not None and near <= allowed.denominator.bit_length():
            return max(int(near) + (loss ** int(near) > allowed), 1)
        bits *= 2


def _chance(value: Chance, name: str) -> Fraction:
    try:
        if isinstance(value, str) and value.endswith("%"):
            chance = Fraction(value[:-1]) / 100
        elif isinstance(value, Rational):  # NumPy's integers would overflow inside a Fraction.
            chance = Fraction(int(value.numerator), int(value.denominator))
        else:
            chance = Fraction(value if isinstance(value, str | Decimal) else float(value))
    except (ArithmeticError, TypeError, ValueError):
        raise BadInput(f"The {name} {value!r:.60} must be a number from 0 to 1.") from None
    if not 0 <= chance <= 1:
        raise BadInput(f"The {name} {value} must be from 0 to 1.")
    return chance


def years_for(games: int, games_a_day: Fraction | int = GAMES_A_DAY) -> Fraction:
    """How long these games take, in years of 365.25 days."""
    return games / (games_a_day * DAYS_A_YEAR)


def scientific(value: Fraction) -> str:
    """A number of any size, correctly rounded to ten digits.

    >>> scientific(Fraction(2, 3)), scientific(Fraction(0))
    ('6.666666667e-1', '0.000000000e+0')
    """
    if not value:
        return "0.000000000e+0"
    return f"{_TEN_DIGITS.divide(Decimal(value.numerator), Decimal(value.denominator)):.9e}"


def odds_figures(valid: int, total: int) -> dict[str, int | str | None]:
    """The figures that MEANINGS names. With no valid layout, those about the wait are None."""
    probability = Fraction(valid, total)
    games, one_in = games_needed(probability), None
    if valid:
        whole, hundredths = divmod(math.floor(100 / probability + EVEN), 100)
        one_in = f"{Decimal(whole):f}.{hundredths:02}"
    return {
        "valid_layouts": valid,
        "total_layouts": total,
        "probability": scientific(probability),
        "one_in": one_in,
        "games_for_even_odds": games,
        "years": None if games is None else scientific(years_for(games)),
    }
