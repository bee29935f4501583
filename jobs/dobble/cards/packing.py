"""Convex shapes, of varied sizes and angles, packed into a round card of radius 1.

A shape is known by its reach: how far it extends from its centre in each of 72 directions. Turning
it by a multiple of 5 degrees rotates that list. Two shapes are apart if, in some direction, their
centres are farther apart than their two reaches.

The shapes are blown up like balloons, pushing and turning each other, while the pressure falls.
That leaves slight overlaps. Then each is given exactly the size that its neighbours and the edge
allow, so that being apart never rests on the simulation.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dominosweep.jobs.dobble.decks.pairs import Progress
from dominosweep.pipeline.errors import RunFailed

Floats = NDArray[np.float32]

DIRECTIONS = 72
GAP = 0.035
"""The least distance between two shapes."""
MARGIN = 0.055
"""The least distance from a shape to the edge."""

_STEP = 2 * np.pi / DIRECTIONS
_ANGLES = np.arange(DIRECTIONS) * _STEP
_UNITS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)
_WALL = np.float32((1 - MARGIN) * np.cos(_STEP / 2))  # A polygon whose corners are in the circle.
_ROUNDS = 200
_MAX_ATTEMPTS = 30
_AREA_RANGE = 4
_PAIRS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Placement:
    """Scale a shape about its origin, turn it anticlockwise, and move the origin to (x, y)."""

    x: float
    y: float
    degrees: float
    scale: float


def outline(points: ArrayLike) -> NDArray[np.float64]:
    """The corners of the least polygon around the points whose sides face the 72 directions."""
    units = _UNITS.astype(np.float64)
    reach = (np.asarray(points) @ units.T).max(axis=0)
    along = (np.roll(reach, -1) - reach * np.cos(_STEP)) / np.sin(_STEP)
    corners: NDArray[np.float64] = reach[:, None] * units + along[:, None] * units[:, ::-1] * (
        -1,
        1,
    )
    return corners


def pack(
    outlines: list[NDArray[np.float64]],
    cards: NDArray[np.int32],
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> list[list[Placement]]:
    """A place for each symbol of each card: the fullest of several tries."""
    corners = np.array(outlines)
    x, y = corners[..., 0], corners[..., 1]
    areas = (x * np.roll(y, -1, axis=1) - y * np.roll(x, -1, axis=1)).sum(axis=1) / 2
    middles, sides = (corners.min(axis=1) + corners.max(axis=1)) / 2, np.sqrt(areas)
    middles = (middles + corners.mean(axis=1)) / 2  # Strictly inside, even for a triangle.
    reach = ((corners - middles[:, None]) @ _UNITS.T).max(axis=1) / sides[:, None]
    turned = np.stack([np.roll(reach, turn, axis=1) for turn in range(DIRECTIONS)], axis=1)
    turned, size = turned.astype(np.float32), cards.shape[1]
    tries = int(np.clip(12_000 // (len(cards) * size * (size - 1) // 2), 1, 6))
    batch = max(2 * _PAIRS_AT_ONCE // (tries * size * size), 1)
    placed: dict[int, list[Placement]] = {}
    waiting, tried = list(range(len(cards))), Counter[int]()
    while waiting:
        numbers, waiting = waiting[:batch], waiting[batch:]
        chosen = cards[numbers]
        # A long word needs more room than a short one to be as easy to read.
        shares = _shares(chosen.shape, rng) * np.sqrt(reach.max(axis=1))[chosen]
        shares /= shares.sum(axis=1)[:, None]
        trial = _Attempt(turned, chosen.repeat(tries, axis=0), shares.repeat(tries, axis=0), rng)
        trial.inflate()
        trial.make_exact()
        best = trial.merits().reshape(-1, tries).argmax(axis=1) + np.arange(len(chosen)) * tries
        for number, row in zip(numbers, best, strict=True):
            tried[number] += 1
            if np.isfinite(trial.merits()[row]):
                placed[number] = trial.placements(row, middles, sides)
            elif tried[number] < _MAX_ATTEMPTS:
                waiting.append(number)
            else:
                raise RunFailed("The symbols of a card found no room. Try fewer --symbols.")
        if progress:
            progress(len(placed) / len(cards))
    return [placed[number] for number in range(len(cards))]


def _shares(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float64]:
    """The share of its card that each symbol aims for. Every card has small and large ones."""
    ladder = _AREA_RANGE ** (np.linspace(0, 1, shape[1]) ** 1.3)
    return rng.permuted(np.broadcast_to(ladder, shape), axis=1)


class _Attempt:
    """One try at packing many cards. Arrays are indexed by card, then by symbol or pair."""

    def __init__(
        self,
        turned: Floats,
        cards: NDArray[np.int32],
        shares: NDArray[np.float64],
        rng: np.random.Generator,
    ) -> None:
        self.turned, self.cards, self.shares = turned, cards, shares
        size = cards.shape[1]
        self.first, self.second = np.triu_indices(size, 1)
        spiral = np.sqrt((np.arange(size) + 0.5) / size) * np.exp(2.4j * np.arange(size))
        spots = rng.permuted(np.broadcast_to(0.75 * spiral, cards.shape), axis=1)
        spots = spots * np.exp(2j * np.pi * rng.random((len(cards), 1)))
        self.centres = np.stack([spots.real, spots.imag], axis=2).astype(np.float32)
        self.angles = rng.uniform(0, 2 * np.pi, cards.shape)
        # At scale 1 a shape has area 1, except that a long thin one is limited by its length.
        longest = turned[:, 0].max(axis=1)[cards]
        self.floors = np.minimum(0.9, 1.3 / longest) * np.sqrt(shares)
        self.scales = (0.7 * self.floors).astype(np.float32)

    def turns(self) -> NDArray[np.int64]:
        """Each angle, to the nearest direction."""
        turns: NDArray[np.int64] = np.rint(self.angles / _STEP).astype(np.int64) % DIRECTIONS
        return turns

    def _extents(self) -> tuple[Floats, Floats]:
        """In each direction: where the centre is, and how far the shape reaches from it."""
        reach = self.turned[self.cards, self.turns()] * self.scales[..., None]
        return self.centres @ _UNITS.T, reach

    def inflate(self) -> None:
        """Gradient descent on an energy that penalises overlaps and rewards larger shapes."""
        count, size = self.cards.shape
        rows, half = np.arange(count)[:, None], DIRECTIONS // 2
        # Each pair gives two contacts, one for either shape, and each shape two with the edge.
        owners = np.concatenate([self.first, self.second, np.arange(size), np.arange(size)])
        totals = np.eye(size)[owners]
        velocity = np.zeros((4, count, size))
        for pressure in np.geomspace(0.35, 0.006, _ROUNDS):
            at, reach = self._extents()
            far = at + reach
            depths = far[:, self.first] + np.roll(far, half, axis=2)[:, self.second]
            ways = depths.argmin(axis=2)
            overlaps = np.take_along_axis(depths, ways[..., None], axis=2)[..., 0] + GAP
            outward = far.argmax(axis=2)
            # A long shape touches the edge at both of its ends.
            away = np.abs((np.arange(DIRECTIONS) - outward[..., None] + half) % DIRECTIONS - half)
            edges = np.hstack([outward, np.where(away > 6, far, -1).argmax(axis=2)])
            past = far[rows, owners[-2 * size :], edges] - _WALL
            forces = np.maximum(np.hstack([overlaps, overlaps, past]), 0)
            ways = np.hstack([ways, (ways + half) % DIRECTIONS, edges])
            before, lever, after = (
                reach[rows, owners, (ways + k) % DIRECTIONS] for k in (-1, 0, 1)
            )
            inertia = reach.max(axis=2) ** 2
            pushes = [
                -(forces * _UNITS[ways, 0]) @ totals,
                -(forces * _UNITS[ways, 1]) @ totals,
                (forces * (after - before) / (2 * _STEP)) @ totals / inertia,
                (pressure * self.shares * np.sqrt(size) - (forces * lever) @ totals) / inertia / 5,
            ]
            velocity = np.clip(0.75 * velocity + 0.25 * np.array(pushes), -0.1, 0.1)
            self.centres += np.moveaxis(velocity[:2], 0, 2)
            self.angles += velocity[2]
            self.scales[:] = np.maximum(self.scales * np.exp(velocity[3]), self.floors)

    def make_exact(self) -> None:
        """Give each shape in turn the greatest size at which it is clear of all else.

        Whichever of two shapes was sized last is clear of the other, so all are clear at the end.
        """
        self.scales *= 0.97
        for symbol in [*range(self.cards.shape[1])] * 2:
            at, reach = self._extents()
            own = self.turned[self.cards[:, symbol], self.turns()[:, symbol]]
            near = np.delete(at - np.roll(reach, DIRECTIONS // 2, axis=2), symbol, axis=1)
            room = ((near - at[:, symbol, None] - GAP) / own[:, None]).max(axis=2).min(axis=1)
            inside = ((_WALL - at[:, symbol]) / own).min(axis=1)
            self.scales[:, symbol] = np.maximum(np.minimum(room, inside), 0)

    def merits(self) -> NDArray[np.float64]:
        """Higher for a fuller card, and minus infinity if a shape is squeezed too small to see."""
        fullness = np.log(np.maximum(self.scales, 1e-9)).sum(axis=1)
        return np.where((self.scales > 0.6 * self.floors).all(axis=1), fullness, -np.inf)

    def placements(
        self, row: int, middles: NDArray[np.float64], sides: NDArray[np.float64]
    ) -> list[Placement]:
        """One card's placements, given each shape's centre and the square root of its area."""
        symbols, turns = self.cards[row], self.turns()[row]
        scales = self.scales[row] / sides[symbols]
        offsets = middles[symbols] @ (1, 1j) * scales * np.exp(1j * turns * _STEP)
        origins = self.centres[row] @ (1, 1j) - offsets
        columns = (origins.real, origins.imag, turns * 360 / DIRECTIONS, scales)
        return [Placement(*each) for each in np.transpose(columns).tolist()]
