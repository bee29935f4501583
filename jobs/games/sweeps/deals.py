"""The `deals` job: who wins each deal of a double-n set, with open hands and perfect play."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np

from dominosweep.jobs.common.numbers.intervals import interval_meanings, ratio
from dominosweep.jobs.common.tiles.hands import Tile
from dominosweep.jobs.games.play import classes
from dominosweep.jobs.games.play.rules import terms_of
from dominosweep.jobs.games.reference import plain
from dominosweep.jobs.games.sweeps import plots
from dominosweep.jobs.games.sweeps.deal_space import Deals
from dominosweep.pipeline.contract import Batch, Column, Figure, Job, Known, Row, Tally

_BATCH = 1 << 13
_HANDS = [f"hand_{seat}" for seat in range(1, 5)]
_OUTCOMES = {1: ("wins", "win_share"), 0: ("ties", "tie_share"), -1: ("losses", "loss_share")}


def _written(hand: Sequence[Tile]) -> str:
    """With brackets, since a spreadsheet would take 1-2 for a date."""
    return " ".join(f"[{a}|{b}]" for a, b in hand)


def _compute(space: Deals, start: int, stop: int, columns: Collection[str]) -> Iterator[Batch]:
    from dominosweep.jobs.games.kernels.deal_kernels import solve_deals
    from dominosweep.jobs.games.play.search import STEPS, new_state, renew, roomier

    tiles = classes.tiles_of(space.double)
    halves, words = np.array(tiles), np.array([_written([tile]) for tile in tiles], object)
    terms = terms_of(space.rules, space.score, space.players)
    small = new_state(terms, space.dealt, space.double + 1, space.dealt)

    def rows(deals: Any, weights: Any, solved: Any) -> Batch:
        outcome, first = np.sign(solved[:, 0]), halves[deals[:, 0]]
        texts = {
            name: list(map(" ".join, words[deals[:, seat]].tolist()))
            if seat < space.players
            else [""] * len(deals)
            for seat, name in enumerate(_HANDS)
            if name in columns
        }
        return texts | {
            "value": solved[:, 0] - outcome * terms.points,
            "outcome": outcome,
            "best_lead": words[deals[np.arange(len(deals)), 0, solved[:, 1]]].tolist(),
            "doubles": (first[..., 0] == first[..., 1]).sum(axis=1),
            "weight": weights,
        }

    for first in range(start, stop, _BATCH):
        deals, weights = space.deals(first, min(first + _BATCH, stop))
        solved, done = np.zeros((len(deals), 2), np.int64), 0
        state = small
        renew(state, len(deals))
        while True:
            new = slice(done, done := solve_deals(state, deals, halves, done, STEPS, solved))
            yield rows(deals[new], weights[new], solved[new])
            if done == len(deals):
                break
            # A larger table lasts only as long as the deal that needs it.
            state = roomier(state if new.start == done else small)


def _nth_hand(tiles: Sequence[Tile], size: int, rank: int) -> list[Tile]:
    if not size:
        return []
    with_first = math.comb(len(tiles) - 1, size - 1)
    if rank < with_first:
        return [tiles[0], *_nth_hand(tiles[1:], size - 1, rank)]
    return _nth_hand(tiles[1:], size, rank - with_first)


def _plain_deal(space: Deals, item: int) -> list[list[Tile]]:
    size = space.hand_size
    tiles: list[Tile] = [
        (a, b) for a in range(space.double + 1) for b in range(a, space.double + 1)
    ]
    if space.sample:
        [words] = space.random_words(item, 1).tolist()
        order = [tile for _, tile in sorted(zip(words, tiles, strict=True))]
        return [sorted(order[seat * size :][:size]) for seat in range(space.players)]
    hands = []
    for seat in range(space.players):
        rank, item = divmod(item, space.ways(seat + 1))
        if seat == 0 and space.by_class:
            mask = int(classes.first_hands(space.double, size)[rank])
            hands.append([tile for bit, tile in enumerate(tiles) if mask >> bit & 1])
        else:
            hands.append(_nth_hand(tiles, size, rank))
        tiles = [tile for tile in tiles if tile not in hands[-1]]
    return hands


def _plain_weight(double: int, hands: Sequence[Sequence[Any]]) -> int:
    """The size of the deal's class, or 0 if the class has a greater deal."""
    images = [
        tuple(
            tuple(sorted(((min(new[a], new[b]), max(new[a], new[b])) for a, b in hand))[::-1])
            for hand in hands
        )
        for new in itertools.permutations(range(double + 1))
    ]
    return len(set(images)) if images[0] == max(images) else 0


def _reference(space: Deals, item: int) -> Iterator[Row]:
    hands = _plain_deal(space, item)
    if weight := _plain_weight(space.double, hands) if space.by_class else 1:
        (value, outcome), led = plain.alpha_beta(plain.position(hands, space.rules, space.score))
        yield {
            **dict(itertools.zip_longest(_HANDS, map(_written, hands), fillvalue="")),
            "value": value,
            "outcome": outcome,
            "best_lead": _written([tile for tile in hands[0] if tile not in led.hands[0]]),
            "doubles": sum(a == b for a, b in hands[0]),
            "weight": weight,
        }


def _figures(space: Deals, groups: Sequence[Row]) -> dict[str, Figure]:
    figures: dict[str, Figure] = {
        "deals": sum(group["sum_weight"] for group in groups),
        "classes": sum(group["count"] for group in groups),
    }
    for outcome, (name, _) in _OUTCOMES.items():
        figures[name] = sum(g["sum_weight"] for g in groups if g["outcome"] == outcome)
    for outcome, (_, name) in _OUTCOMES.items():
        hits = [(group["sum_weight"], int(group["outcome"] == outcome), 1) for group in groups]
        figures |= ratio(name, hits, sampled=space.sample is not None)
    if space.score == "points":
        figures |= _mean_points(groups, sampled=space.sample is not None)
    return figures


def _mean_points(groups: Sequence[Row], sampled: bool) -> dict[str, float | None]:
    """With the normal interval, rounded outwards, if the sample has 30 deals or more."""
    deals, total, squares = (
        sum(group["sum_weight"] * group["value"] ** power for group in groups) for power in range(3)
    )
    mean = {"mean_points": total / deals if deals else None}
    if not sampled:
        return mean
    if deals < 30:
        return mean | {"mean_points_low": None, "mean_points_high": None}
    variance = (squares - Fraction(total**2, deals)) / (deals - 1)
    spread = NormalDist().inv_cdf(0.975) * math.sqrt(variance / deals)
    return mean | {
        "mean_points_low": math.floor((total / deals - spread) * 1000) / 1000,
        "mean_points_high": math.ceil((total / deals + spread) * 1000) / 1000,
    }


def _warm_up(space: Deals) -> None:
    next(_compute(space, 0, 1, ()))


_KNOWN = [
    (2, 3, "strict", {"deals": 20, "classes": 6, "wins": 17}),
    (3, 5, "strict", {"deals": 252, "classes": 18, "wins": 198}),
    (4, 7, "strict", {"deals": 51_480, "classes": 548, "wins": 41_530}),
    (6, 14, "strict", {"deals": 40_116_600, "classes": 11_034, "wins": 32_876_490}),
    (2, 3, "block", {"wins": 17, "ties": 0, "losses": 3}),
    (3, 5, "block", {"wins": 209, "ties": 5, "losses": 38}),
]

DEALS = Job(
    name="deals",
    version=1,
    description="The value and a best lead of every deal of a double-n set, or of a sample.",
    unit="deals",
    params=Deals,
    columns=(
        *(Column(name, "string", f"the tiles of player {name[-1]}") for name in _HANDS[:2]),
        *(Column(name, "string", "empty with two players") for name in _HANDS[2:]),
        Column("value", "int16", "for the first player's side: the outcome, or the points"),
        Column("outcome", "int8", "1, 0 or -1; a win may score no points"),
        Column("best_lead", "string", "a first tile that attains the value"),
        Column("doubles", "uint8", "doubles in the first hand"),
        Column("weight", "int32", "how many deals the row stands for"),
    ),
    size=Deals.size,
    compute=_compute,
    tally=Tally(by=("doubles", "outcome", "value"), sums="weight"),
    figures=_figures,
    meanings={
        "deals": "with the hands in playing order",
        "classes": "solved; under block or in a sample, each deal is its own",
        "wins": "for the first player's side",
        "ties": "blocked with equal pips",
        "losses": "for the first player's side",
        **{share: "of deals" for _, share in _OUTCOMES.values()},
        "mean_points": "for the first player's side",
        **interval_meanings(*(share for _, share in _OUTCOMES.values()), "mean_points"),
    },
    part_size=Deals.part_size,
    threads=True,
    warm_up=_warm_up,
    reference=_reference,
    known=[
        Known({"double": n, "hand_size": size, "rules": rules}, name, value, "a separate program")
        for n, size, rules, figures in _KNOWN
        for name, value in figures.items()
    ],
    label=Deals.label,
    show=lambda space, row: "\n".join(row[name] for name in _HANDS[: space.players]),
    smallest=("doubles", "hand_1", "hand_2", "hand_3", "hand_4"),
    example="outcome < 0",
    plots=plots.DEALS,
)
