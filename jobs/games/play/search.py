"""The search kernel's memory, and a game's way into it."""

import itertools
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.tiles.hands import Tile, Value
from dominosweep.jobs.games.kernels import search_kernel as core
from dominosweep.jobs.games.play.rules import Game, Move, Terms

STEPS = 1 << 21
"""The work of one kernel call: about a tenth of a second."""
FIRST_TABLE_BYTES = 1 << 20
"""Most searches are quicker with a table that stays in the processor's cache."""
MAX_TABLE_BYTES = 1 << 28
_GENERATIONS = 1 << 62 - core.WORK_BITS

_Row = tuple[int, int, int, int, int]
"""The fields of `core.TILE`."""


def new_state(terms: Terms, tiles: int, values: int, depth: int) -> core.State:
    """Room for so many places in the masks, so many values, and so many tiles played."""
    width, players = -(-tiles // 64), len(terms.sides)
    task = np.zeros(1, core.TASK)
    task["passing"], task["points"], task["opposed"] = terms.passing, terms.points, terms.opposed
    entries = 1 << max(FIRST_TABLE_BYTES // (8 * (core.KEY + width)), 2).bit_length() - 1
    return core.State(
        words=(0,) if width == 1 else np.zeros(width, np.int8),
        task=task,
        seats=np.array(list(zip(terms.sides, terms.out, terms.stuck, strict=True)), core.SEAT),
        tiles=np.zeros(tiles, core.TILE),
        left=np.zeros(width, np.uint64),
        held=np.zeros((players, width), np.uint64),
        fits=np.zeros((values + 1, width), np.uint64),
        frames=np.zeros(depth + 1, core.FRAME),
        moves=np.empty(2 * tiles * (depth + 1), np.int64),  # Little of it is ever touched.
        table=_new_table(entries, core.KEY + width),
    )


def _new_table(entries: int, words: int) -> NDArray[np.uint64]:
    """Aligned, so that a pair of the usual entries is one cache line."""
    memory = np.zeros(entries * words + 8, np.uint64)
    return memory[-memory.ctypes.data // 8 % 8 :][: entries * words].reshape(entries, words)


def roomier(state: core.State) -> core.State:
    """The state with a table four times as large, if its search has outgrown this one."""
    table, task = state.table, state.task[0]
    if task["work"] < 32 * len(table) or 4 * table.nbytes > MAX_TABLE_BYTES:
        return state
    # Each entry is copied to all four places where it may now belong, and is cheap to replace.
    table[:, core.WORTH] &= np.uint64(_GENERATIONS - 1 << core.WORK_BITS)
    larger = _new_table(4 * len(table), table.shape[1])
    larger.reshape(4, *table.shape)[:] = table
    return state._replace(table=larger)


def renew(state: core.State, games: int) -> None:
    """Empty the table if so many more games would use up the generations."""
    if state.task[0]["generation"] + games >= _GENERATIONS:
        state.table[:] = 0
        state.task["generation"] = 0


class Search:
    """Exact scores for the positions of one game at a time, which share a table."""

    def __init__(self, game: Game, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called between kernel calls, and may raise to end the search."""
        self._terms, self._pause, self._room = game.terms, pause, (0, 0, 0)
        self._codes: dict[Value, int] = {}
        self._values: list[Value] = []
        self._row_of = [cache(partial(self._row, seat)) for seat in range(len(game.hands))]
        for end in game.ends or ():
            self._code(end)
        self.load(game.hands)
        core.pose(self._state, core.NO_END, core.NO_END, 0)
        core.advance(self._state, 0)  # Compiles, before anyone starts a clock.

    def _code(self, value: Value) -> int:
        if value not in self._codes:
            self._values.append(value)
            self._codes[value] = len(self._values)
        return self._codes[value]

    def _row(self, seat: int, tile: Tile) -> _Row:
        a, b = sorted(map(self._code, tile))
        return seat, a, b, sum(map(int, tile)) if self._terms.passing else 0, core.SINGLE

    def _lay_out(self, hands: Sequence[Sequence[Tile]]) -> list[_Row]:
        """A row for each place in the masks.

        Without passing, nobody has more turns than the smallest hand has tiles. A seat that
        cannot go out never runs short of a tile that it holds so many times: one place will do.
        """
        rows, turns = [], min(map(len, hands))
        for hand, row_of in zip(hands, self._row_of, strict=True):
            own = list(map(row_of, hand))
            if len(set(own)) == len(own):
                rows += own
                continue
            for row, count in Counter(own).items():
                if not self._terms.passing and count >= turns < len(hand):
                    rows.append((*row[:4], core.ENDLESS))
                else:
                    rows += [(*row[:4], core.REPEATED)] * (count - 1) + [row]
        return rows

    def load(self, hands: Sequence[Sequence[Tile]]) -> None:
        """Begin another game, under the same terms."""
        self._rows = rows = self._lay_out(hands)
        needs = len(rows), len(self._codes), sum(map(len, hands))
        if any(map(operator.gt, needs, self._room)):
            tiles, values, depth = map(max, needs, self._room)
            self._state = new_state(self._terms, tiles, values, depth)
            self._room, self._fields = (tiles, values, depth), self._state.tiles.view(np.int64)
        fields = list(itertools.chain.from_iterable(rows))
        self._fields[: len(fields)] = fields
        renew(self._state, 1)
        core.load(self._state, len(rows))

    def score(self, ends: Tile | None = None, turn: int = 0, known: int | None = None) -> int:
        """The score with the tiles now left. If it is `known`, only a best move is sought."""
        a, b = map(self._code, ends) if ends else (core.NO_END, core.NO_END)
        core.pose(self._state, a, b, turn)
        task = self._state.task[0]
        if known is not None:
            task["low"] = low = known - (self._terms.sides[turn] > 0)
            task["high"] = low + 1
        core.advance(self._state, STEPS >> 4)
        while (score := int(task["low"])) < task["high"]:
            self._pause()
            self._state = roomier(self._state)
            core.advance(self._state, STEPS)
        return score

    def best_move(self, game: Game) -> Move:
        """A move that attains the score just found for this position."""
        place, end = divmod(int(self._state.task[0]["move"]), 2)
        _, a, b, *_ = self._rows[place]
        tile = self._values[a - 1], self._values[b - 1]
        written = tile if tile in game.hands[game.turn] else tile[::-1]
        return game.placing(written, "right" if end else "left")

    def take(self, move: Move) -> None:
        """Remove a move's tile from the tiles left, unless it is endless: of copies, the last."""
        if (
            move.tile is not None
            and (row := self._row_of[move.player - 1](move.tile)) in self._rows
        ):
            left, place = self._state.left, self._rows.index(row)
            while not int(left[place >> 6]) >> place % 64 & 1:
                place -= 1
            left[place >> 6] ^= np.uint64(1 << place % 64)

    def rewind(self) -> None:
        """Give every tile back, and keep the table."""
        self._state.left[:] = np.bitwise_or.reduce(self._state.held)
