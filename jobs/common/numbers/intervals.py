"""95% confidence intervals for ratios and means measured on a sample."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor, sqrt
from statistics import NormalDist

MEAN_NEEDS = 30
"""The smallest sample for which a mean is given an interval."""
_Z = NormalDist().inv_cdf(0.975)


def ratio(
    name: str, groups: Sequence[tuple[int, int, int]], *, sampled: bool
) -> dict[str, Fraction | None]:
    """A ratio of sums and, if sampled, its interval as `name_low` and `name_high`.

    Each group is (how many items, the hits in one of them, the trials in one of them). The
    interval is Wilson's. Trials within an item are not independent, so it uses the number of
    independent trials that would give the observed variance of the ratio (Kish's effective size).
    With one trial to an item, that is the number of trials.
    """
    trials = sum(count * each for count, _, each in groups)
    if not trials:
        return dict.fromkeys([name, f"{name}_low", f"{name}_high"] if sampled else [name])
    share = Fraction(sum(count * hits for count, hits, _ in groups), trials)
    if not sampled:
        return {name: share}
    variance = sum(count * (hits - share * each) ** 2 for count, hits, each in groups) / trials**2
    items = sum(count for count, _, each in groups if each)
    size = min(float(share * (1 - share) / variance), trials) if variance else items
    p, weight = float(share), _Z**2 / size
    centre, spread = p + weight / 2, sqrt(weight * (p * (1 - p) + weight / 4))
    low, high = ((centre + sign * spread) / (1 + weight) for sign in (-1, 1))
    return {
        name: share,
        f"{name}_low": Fraction(low) if share > 0 else share,
        f"{name}_high": Fraction(high) if share < 1 else share,
    }


def mean(
    name: str, count: int, total: int, squares: int, *, sampled: bool
) -> dict[str, float | None]:
    """The mean of `count` integers and, if sampled, its interval as `name_low` and `name_high`.

    `total` is their sum, and `squares` the sum of their squares. The interval is the normal one,
    rounded outwards to three decimals.
    """
    figures = {name: total / count if count else None}
    if not sampled:
        return figures
    if count < MEAN_NEEDS:
        return figures | {f"{name}_low": None, f"{name}_high": None}
    variance = (squares - Fraction(total**2, count)) / (count - 1)
    spread = _Z * sqrt(variance / count)
    return figures | {
        f"{name}_low": floor((total / count - spread) * 1000) / 1000,
        f"{name}_high": ceil((total / count + spread) * 1000) / 1000,
    }


def interval_meanings(*names: str) -> dict[str, str]:
    """A job's `meanings` for the figures `NAME_low` and `NAME_high` of these ratios."""
    ends = {"low": "lower", "high": "upper"}
    return {
        f"{n}_{end}": f"{side} end of the 95% interval" for n in names for end, side in ends.items()
    }
