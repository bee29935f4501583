"""One board, and the other tiling sweeps. Graphillion is measured if it is installed."""

import importlib.util
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from flint import fmpz_mat

from benchmarks.measure import measure, print_row
from dominosweep import Board, count_tilings, domino_moves, random_tiling
from dominosweep.jobs.tiling.single.board import dominoes_of, is_dark
from dominosweep.jobs.tiling.single.board_text import as_board

T = TypeVar("T")


def timed(function: Callable[[], T]) -> tuple[T, float]:
    """The result, and the CPU time that it took."""
    started = time.process_time()
    return function(), time.process_time() - started


def holed(side: int) -> Board:
    """A square with one cell in fifty taken out, as single cells, half of each colour."""
    rng, cells = random.Random(side), as_board(f"{side}x{side}").cells
    inner = [cell for cell in sorted(cells) if min(cell) > 0 and cell[0] % 3 == cell[1] % 3 == 1]
    by_colour = ([cell for cell in inner if is_dark(cell) == dark] for dark in (True, False))
    return Board(side, side, cells.difference(*(rng.sample(c, side**2 // 100) for c in by_colour)))


def dense_determinant(side: int) -> int:
    """The count of a square by python-flint, with the textbook signs."""
    cells = as_board(f"{side}x{side}").cells
    matrix = fmpz_mat(len(cells) // 2, len(cells) // 2)
    for pair in dominoes_of(cells):
        dark, light = (
            (row * side + col) // 2 for row, col in sorted(pair, key=is_dark, reverse=True)
        )
        matrix[dark, light] = (-1) ** pair[0][1] if pair[0][1] == pair[1][1] else 1
    return abs(int(matrix.det()))


def by_graphillion(side: int) -> int:
    """The count of a square as a decision diagram of perfect matchings."""
    from graphillion import GraphSet

    GraphSet.set_universe(dominoes_of(as_board(f"{side}x{side}").cells), traversal="bfs")
    return int(GraphSet.perfect_matchings().len())


def against(peer: str, function: Callable[[int], int], side: int) -> None:
    """Count a square both ways."""
    ours, fast = timed(lambda: count_tilings(f"{side}x{side}"))
    theirs, slow = timed(lambda: function(side))
    if ours != theirs:
        raise SystemExit(f"{peer} has another count for {side}x{side}.")
    result = f"{fast:.3f} s against {slow:.1f} s: {slow / fast:,.0f} times"
    print_row(f"count {side}x{side}, against {peer}", result)


def one_board() -> None:
    """CPU time of the library functions, added over all cores."""
    random_tiling("12x12")  # Compiles.
    against("python-flint", dense_determinant, 48)
    if importlib.util.find_spec("graphillion"):
        against("Graphillion", by_graphillion, 16)
    cases: list[tuple[str, Callable[[Board], object], int]] = [
        ("count", count_tilings, 100),
        ("moves", domino_moves, 32),
        ("moves", domino_moves, 64),
        ("tile", random_tiling, 64),
    ]
    for name, function, side in cases:
        board = holed(side)
        answer, seconds = timed(lambda: function(board))  # noqa: B023
        if not answer:
            raise SystemExit(f"The {side}x{side} board has no tiling, so it measures nothing.")
        print_row(f"{name} {side}x{side} with holes", f"{seconds:.2f} s")


def largest_boards(scratch: Path) -> None:
    """Whole commands, on all cores."""
    board, file = holed(200), scratch / "holed.txt"
    marks = ([".O"[(row, col) in board.cells] for col in range(200)] for row in range(200))
    file.write_text("\n".join(map("".join, marks)))
    for name, words in [
        ("`board count`, 200x200 with holes", ["count", file]),
        ("`board tile 128x128`", ["tile", "128x128", "--seed", 1]),
    ]:
        run = measure("board", *words)
        if len(run.stdout) < 1000:
            raise SystemExit(f"{name} found no tiling, so it measures nothing.")
        print_row(name, f"{run.seconds:.1f} s, {run.peak_bytes / 1e6:,.0f} MB")


def sweeps(scratch: Path) -> None:
    """Whole commands, on all cores."""
    for words in [
        "crosscheck rows=4 cols=5",
        "unique rows=5 cols=5",
        "moves rows=5 cols=5",
        "census rows=8 cols=8",
        "census rows=10 cols=10 tests=tileable",
    ]:
        measure("run", words.split()[0], "rows=2", "cols=2", "--results", scratch)  # Compiles.
        run = measure("run", *words.split(), "--results", scratch)
        print_row(f"`{words}`", f"{run.seconds:.1f} s, {run.peak_bytes / 1e6:,.0f} MB")


def main(scratch: Path) -> None:
    """Print the rows of the table."""
    one_board()
    largest_boards(scratch)
    sweeps(scratch)
