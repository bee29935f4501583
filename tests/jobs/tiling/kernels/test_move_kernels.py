import random

import numpy as np
import pytest

from dominosweep.jobs.tiling.kernels import move_kernels
from dominosweep.jobs.tiling.kernels.bitboard import grid_of
from dominosweep.jobs.tiling.kernels.matching_kernel import grid_neighbours
from dominosweep.jobs.tiling.reference import plain


def test_forcing_finishes_on_the_boards_where_the_plain_version_does():
    masks, finished = np.arange(2**12, dtype=np.uint64), np.empty(2**12, np.bool_)
    move_kernels.force_leaves(masks, grid_of(3, 4), finished)
    boards = [plain.board_of(mask, 3, 4) for mask in range(2**12)]
    expected = [2 * plain.forced_by_leaves(plain.edges(board)) == len(board) for board in boards]
    assert finished.tolist() == expected
    assert finished[0b0011]
    assert not finished[0b0011_0011]


def random_tileable(rows, cols, rng):
    covered, dominoes = set(), plain.edges(plain.board_of(2 ** (rows * cols) - 1, rows, cols))
    for domino in rng.sample(dominoes, rng.randint(len(dominoes) // 4, len(dominoes))):
        if covered.isdisjoint(domino):
            covered.update(domino)
    return sum(1 << (row * cols + col) for row, col in covered)


@pytest.mark.parametrize("shape", [(6, 6), (8, 8), (2, 32), (21, 3), (1, 9), (9, 1)], ids=str)
def test_moves_are_judged_as_the_plain_version_judges_them(shape):
    rng = random.Random(str(shape))
    masks = [random_tileable(*shape, rng) for _ in range(12)]
    out = np.empty((5, 24), np.int32)
    tables = (grid_of(*shape), grid_neighbours(*shape), move_kernels.empty_memo())
    move_kernels.judge_moves(np.array(masks * 2, np.uint64), *tables, out)  # Twice, for the memo.
    expected = [list(plain.judge_moves(plain.board_of(mask, *shape))) for mask in masks]
    assert out.T.tolist() == expected * 2
