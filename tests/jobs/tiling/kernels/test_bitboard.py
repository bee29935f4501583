import random

import numpy as np

from dominosweep.jobs.tiling.kernels import bitboard
from dominosweep.jobs.tiling.reference import plain


def test_one_board_kernels_are_right_with_bit_63_set():
    grid, full = bitboard.grid_of(8, 8), 2**64 - 1
    scratch = bitboard.tiling_scratch(grid)
    assert bitboard.count_tilings(np.uint64(full), grid, scratch) == 12988816
    rng = random.Random(8)
    for _ in range(20):
        mask = full - sum(1 << cell for cell in rng.sample(range(62), rng.choice([2, 4, 20])))
        expected, word = plain.describe(mask, 8, 8), np.uint64(mask)
        assert bitboard.count_tilings(word, grid, scratch) == expected["tilings"]
        assert bitboard.count_leaves(word, grid) == expected["leaves"]
        assert bitboard.imbalance(word, grid) == expected["imbalance"]
        piece = plain.board_of(int(bitboard.first_component(word, grid)), 8, 8)
        assert piece == plain.components(plain.board_of(mask, 8, 8))[0]
