import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dominosweep
from dominosweep.jobs.tiling.kernels import bitboard, board_tally, every_board
from dominosweep.jobs.tiling.kernels.low_cells import BLOCK_BITS
from dominosweep.jobs.tiling.reference import plain
from dominosweep.jobs.tiling.sweeps.boards import BOARDS
from dominosweep.pipeline.data.columns import conform, to_rows
from dominosweep.pipeline.data.keep import NO_ROWS
from dominosweep.pipeline.data.tally import Accumulator
from dominosweep.pipeline.sweeps.compute import Computation

SHAPES = [(rows, cols) for rows in range(1, 51) for cols in range(1, 50 // rows + 1)]

# From separate programs. For squares, total_tilings is OEIS A028420 and connected is A059525.
FIGURES = (
    "boards",
    "colour_balanced",
    "components_balanced",
    "tileable",
    "uniquely_tileable",
    "connected",
    "connected_tileable",
    "connected_uniquely_tileable",
    "total_tilings",
)
KNOWN = {
    (1, 1): (2, 1, 1, 1, 1, 1, 0, 0, 1),
    (1, 7): (128, 35, 21, 21, 21, 28, 12, 12, 21),
    (2, 3): (64, 20, 18, 18, 15, 40, 16, 13, 22),
    (3, 3): (512, 126, 98, 98, 77, 218, 77, 56, 131),
    (4, 4): (65536, 12870, 5840, 5700, 3622, 11506, 3130, 1698, 10012),
    (3, 6): (262144, 48620, 17721, 17014, 10353, 28992, 7135, 3639, 31687),
    (4, 5): (1048576, 184756, 62391, 58830, 33354, 116166, 26644, 12480, 120465),
    (5, 5): (33554432, 5200300, 1265279, 1125703, 549986, 2301877, 427270, 163448, 2810694),
}


def kernel_batches(rows, cols, start, stop, bits):
    for batch in every_board.board_columns(rows, cols, start, stop, bits):
        yield conform(batch, BOARDS.columns, BOARDS.columns)


def kernel_rows(*arguments):
    return [row for batch in kernel_batches(*arguments) for row in to_rows(batch)]


def plain_rows(rows, cols, start, stop):
    return [plain.describe(mask, rows, cols) for mask in range(start, stop)]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("shape", "values"), KNOWN.items(), ids=str)
def test_figures_are_the_known_ones(shape, values, turned):
    rows, cols = shape[::-1] if turned else shape
    params = BOARDS.params(rows=rows, cols=cols)
    computed = Computation(BOARDS, params, NO_ROWS).write(0, BOARDS.size(params), None)
    figures = BOARDS.figures(params, to_rows(computed.groups))
    assert tuple(figures[name] for name in FIGURES) == values
    assert figures["colour_test_precision"] == Fraction(values[3], values[1])
    assert figures["component_test_precision"] == Fraction(values[3], values[2])


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (2, 5), (5, 2), (3, 3), (3, 4)], ids=str)
def test_every_row_equals_the_plain_version_at_every_block_size(shape):
    cells = shape[0] * shape[1]
    expected = plain_rows(*shape, 0, 1 << cells)
    for bits in range(1, cells + 2):
        assert kernel_rows(*shape, 0, 1 << cells, bits) == expected


def nearly_tileable(rows, cols, rng):
    """A random mask of whole dominoes; almost every uniformly random one has no tiling."""
    mask = 0
    for _ in range(2 * rows * cols):
        row, col = rng.randrange(rows), rng.randrange(cols)
        other = rng.choice([(row + 1, col), (row, col + 1)])
        domino = 1 << row * cols + col | 1 << other[0] * cols + other[1]
        if other[0] < rows and other[1] < cols and not mask & domino:
            mask |= domino
    return mask


def assert_equal_around_some_masks(rows, cols, bits):
    rng, size = random.Random(rows * 100 + cols), 1 << rows * cols
    for mask in (size - 1, rng.randrange(size), *(nearly_tileable(rows, cols, rng) for _ in "abc")):
        start, stop = max(mask - 3, 0), min(mask + 3, size)
        assert kernel_rows(rows, cols, start, stop, bits) == plain_rows(rows, cols, start, stop)


def test_every_allowed_shape_equals_the_plain_version():
    for rows, cols in SHAPES:
        assert_equal_around_some_masks(rows, cols, bits=9)


@pytest.mark.parametrize(
    "shape", [(6, 6), (7, 7), (2, 13), (13, 2), (5, 10), (3, 16), (2, 25), (1, 50)], ids=str
)
def test_full_size_blocks_equal_the_plain_version(shape):
    assert_equal_around_some_masks(*shape, bits=BLOCK_BITS)


def tally_of(batches, fused):
    tally = Accumulator(BOARDS.tally, BOARDS.columns)
    for batch in batches:
        (tally.add_groups if fused else tally.add_rows)(batch)
    return to_rows(tally.result())


def assert_the_fused_tally_is_right(shape, blocks, bits):
    rows = kernel_batches(*shape, blocks.start << bits, blocks.stop << bits, bits)
    assert tally_of(board_tally.board_tally(*shape, blocks, bits), True) == tally_of(rows, False)


@settings(max_examples=60)
@given(st.sampled_from(SHAPES), st.integers(1, 10), st.randoms(use_true_random=False))
def test_the_fused_tally_equals_the_tally_of_the_rows(shape, bits, rng):
    bits = min(bits, cells := shape[0] * shape[1])
    start = max(
        (nearly_tileable(*shape, random.Random(rng.random())) >> bits) - rng.randrange(9), 0
    )
    stop = min(start + rng.randrange(1, 80), 1 << cells - bits)
    assert_the_fused_tally_is_right(shape, range(start, stop), bits)


@pytest.mark.parametrize("shape", [(6, 6), (5, 10), (25, 2)], ids=str)
def test_the_fused_tally_is_right_on_the_fullest_boards(shape):
    blocks = 1 << shape[0] * shape[1] - BLOCK_BITS
    assert_the_fused_tally_is_right(shape, range(blocks - 3, blocks), BLOCK_BITS)


def test_counting_loses_nothing_when_its_list_of_large_keys_fills():
    blocks = range(2**46 - 1000, 2**46)
    assert len(list(board_tally.board_tally(25, 2, blocks, 4))) > 2
    assert_the_fused_tally_is_right((25, 2), blocks, 4)


def test_a_range_may_begin_and_end_inside_blocks():
    computation = Computation(BOARDS, BOARDS.params(rows=5, cols=4), NO_ROWS)
    span = (2**18 - 700, 3 * 2**18 + 900)
    expected = tally_of(kernel_batches(5, 4, *span, BLOCK_BITS), False)
    assert to_rows(computation.write(*span, None).groups) == expected


@pytest.mark.parametrize("sample", [None, 3000])
def test_picked_rows_are_those_of_the_whole_batch(sample):
    picked = np.array([0, 5, 6, 1234, 1999])
    [batch] = BOARDS.params(rows=4, cols=5, sample=sample).columns(700, 2700)
    for column in batch.values():
        assert column(picked).tolist() == column(slice(None))[picked].tolist()


def test_one_board_kernels_are_right_with_bit_63_set():
    grid, full = bitboard.grid_of(8, 8), 2**64 - 1
    scratch = bitboard.tiling_scratch(grid)
    assert bitboard.count_tilings(np.uint64(full), grid, scratch) == 12988816
    rng = random.Random(8)
    for mask in (nearly_tileable(8, 8, rng) | 3 << 62 for _ in range(20)):
        expected, word = plain.describe(mask, 8, 8), np.uint64(mask)
        assert bitboard.count_tilings(word, grid, scratch) == expected["tilings"]
        assert bitboard.count_leaves(word, grid) == expected["leaves"]
        assert bitboard.imbalance(word, grid) == expected["imbalance"]
        piece = plain.board_of(int(bitboard.first_component(word, grid)), 8, 8)
        assert piece == plain.components(plain.board_of(mask, 8, 8))[0]


def test_the_empty_board_has_one_tiling_and_is_not_connected():
    [row] = kernel_rows(2, 2, 0, 1, 18)
    assert (row["tilings"], row["components"], row["connected"]) == (1, 0, False)


def test_a_thin_shape_and_its_transpose_have_the_same_figures(tmp_path):
    wide, tall = (
        dominosweep.run("boards", rows=rows, cols=cols, keep=False, results=tmp_path).figures
        for rows, cols in [(2, 13), (13, 2)]
    )
    assert wide == tall
    assert wide["boards"] == 2**26
