"""A move's results over many deals, and how moves are compared."""

from dataclasses import dataclass
from fractions import Fraction

from dominosweep.jobs.common.numbers.intervals import mean, ratio
from dominosweep.jobs.games.play.view import Pips
from dominosweep.pipeline.errors import BadInput, suggest


@dataclass(frozen=True)
class MoveOdds:
    """One move's open-hand results, for the mover's side, over the deals examined.

    `tile` has the half that meets the chain first, and is None for a pass. `wins`, `ties` and
    `losses` count deals. `mean_points` is None if points were not counted. `intervals` has the 95%
    interval of each share and of the mean, by name. It is empty if every deal was examined, and
    lacks the mean's for a sample of fewer than 30.
    """

    tile: Pips | None
    wins: int
    ties: int
    losses: int
    win_share: Fraction
    tie_share: Fraction
    loss_share: Fraction
    mean_points: float | None
    intervals: dict[str, tuple[float, float]]


def move_odds(
    tile: Pips | None, counts: tuple[int, int, int], points: tuple[int, int] | None, sampled: bool
) -> MoveOdds:
    """From the wins, ties and losses, and the sum of the points and the sum of their squares."""
    deals = sum(counts)
    figures: dict[str, Fraction | float | None] = {}
    for name, count in zip(("win_share", "tie_share", "loss_share"), counts, strict=True):
        figures |= ratio(name, [(count, 1, 1), (deals - count, 0, 1)], sampled=sampled)
    if points:
        figures |= mean("mean_points", deals, *points, sampled=sampled)
    intervals = {
        name: (float(low), float(high))
        for name in figures
        if (low := figures.get(f"{name}_low")) is not None
        and (high := figures[f"{name}_high"]) is not None
    }
    wins, ties, losses = (Fraction(count, deals) for count in counts)
    average = points[0] / deals if points else None
    return MoveOdds(tile, *counts, wins, ties, losses, average, intervals)


def merit(odds: MoveOdds, score: str) -> tuple[float, ...]:
    """Greatest for the best move: by wins, then ties, then points; or by points first."""
    points = odds.mean_points or 0
    return (points, odds.wins, odds.ties) if score == "points" else (odds.wins, odds.ties, points)


def check_score(score: object, points: bool) -> None:
    """Refuse a way of comparing moves that is unknown, or that needs points which are not there."""
    if str(score) not in ("outcome", "points"):
        hint = suggest(str(score), ("outcome", "points")) or " Choose outcome or points."
        raise BadInput(f"Unknown score {score!r:.40}.{hint}")
    if score == "points" and not points:
        raise BadInput("Moves cannot be ranked by points if points are not counted. Choose one.")
