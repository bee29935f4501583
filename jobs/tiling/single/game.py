"""The tiling game: lay dominoes one by one without spoiling the board."""

import random
from dataclasses import replace

from dominosweep.jobs.tiling.single.board import (
    Board,
    Cell,
    Domino,
    around,
    as_cell,
    check_area,
    named_board,
)
from dominosweep.jobs.tiling.single.board_text import BoardLike, as_board
from dominosweep.jobs.tiling.single.matching import obstruction_of
from dominosweep.jobs.tiling.single.one_board import Move, domino_moves
from dominosweep.pipeline.errors import BadInput

PLAY_SIDE = 26


class TilingGame:
    """A board, and the dominoes `placed` on it so far."""

    def __init__(self, board: BoardLike) -> None:
        self.board: Board = as_board(board)
        if max(self.board.rows, self.board.cols) > PLAY_SIDE:
            size = f"{self.board.rows}x{self.board.cols}"
            raise BadInput(f"The board is {size}; the limit for play is {PLAY_SIDE} on each side.")
        if reason := obstruction_of(self.board.cells):
            raise BadInput(f"The board has no tiling: {reason}.")
        self.placed: list[Domino] = []
        self._moves = [domino_moves(self.board)]

    @property
    def remaining(self) -> Board:
        """The cells that are still bare."""
        return replace(self.board, cells=self.board.cells.difference(*self.placed))

    @property
    def ways(self) -> int:
        """The number of ways to finish; 1 once the board is covered."""
        first = min(self.remaining.cells, default=None)
        return 1 if first is None else sum(m.tilings for m in self._moves[-1] if first in m.cells)

    def play(self, first: Cell, second: Cell) -> Move:
        """Lay a domino, and return the move as it stood just before."""
        first, second = as_cell(first), as_cell(second)
        domino = (min(first, second), max(first, second))
        move = next((move for move in self._moves[-1] if move.cells == domino), None)
        if move is None:
            raise BadInput("A domino needs two bare cells that share an edge.")
        self.placed.append(domino)
        self._moves.append(domino_moves(self.remaining))
        return move

    def undo(self) -> Domino | None:
        """Take back the last domino, if there is one."""
        if not self.placed:
            return None
        self._moves.pop()
        return self.placed.pop()

    def hint(self) -> Move | None:
        """The move that leaves most ways to finish; None if none leaves any."""
        best = max(self._moves[-1], key=lambda move: move.tilings, default=None)
        return best if best and best.tilings else None


def random_board(size: str, rng: random.Random) -> Board:
    """A tileable board with about a sixth of the named board's cells taken out."""
    board = named_board(size)
    if board is None or len(board.cells) < 2:
        raise BadInput(f"The size {size!r} should be like 6x6, with room for a domino.")
    check_area(board.rows, board.cols, PLAY_SIDE, "play")
    cells = board.cells - {min(board.cells)} if len(board.cells) % 2 else board.cells
    for _ in range(len(cells) // 12):
        for _attempt in range(20):
            fewer = cells.difference(rng.sample(sorted(cells), 2))
            if all(around(cell, fewer) for cell in fewer) and not obstruction_of(fewer):
                cells = fewer
                break
    return replace(board, cells=cells)
