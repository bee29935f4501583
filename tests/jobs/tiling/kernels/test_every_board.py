import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dominosweep
from dominosweep.jobs.tiling.kernels import board_tally, every_board
from dominosweep.jobs.tiling.reference import plain
from dominosweep.jobs.tiling.sweeps.boards import BOARDS
from dominosweep.pipeline.data.columns import conform, to_rows
from dominosweep.pipeline.data.keep import NO_ROWS
from dominosweep.pipeline.data.tally import Accumulator
from dominosweep.pipeline.sweeps.compute import Computation

SHAPES = [(rows, cols) for rows in range(1, 51) for cols in range(1, 50 // rows + 1)]

# From programs that share no code with this one.
# For squares, total_tilings is OEIS A028420 and connected is A059525.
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


def kernel_batches(*arguments, **options):
    for batch in every_board.board_columns(*arguments, **options):
        yield conform(batch, BOARDS.columns, BOARDS.columns)


def kernel_rows(*arguments, **options):
    return [row for batch in kernel_batches(*arguments, **options) for row in to_rows(batch)]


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
def test_every_row_equals_the_plain_version_wherever_the_cut_is(shape):
    cells = shape[0] * shape[1]
    expected = plain_rows(*shape, 0, 1 << cells)
    for cut in range(max(shape) + 1):
        assert kernel_rows(*shape, 0, 1 << cells, cut=cut) == expected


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


def test_every_allowed_shape_equals_the_plain_version():
    for rows, cols in SHAPES:
        rng, size = random.Random(rows * 100 + cols), 1 << rows * cols
        for mask in (size - 1, rng.randrange(size), nearly_tileable(rows, cols, rng)):
            span, cut = (max(mask - 2, 0), min(mask + 2, size)), rng.randint(0, max(rows, cols))
            assert kernel_rows(rows, cols, *span, cut=cut) == plain_rows(rows, cols, *span)


@pytest.mark.parametrize(
    "shape", [(6, 6), (7, 7), (2, 13), (13, 2), (5, 10), (3, 16), (2, 25), (1, 50)], ids=str
)
def test_the_batches_of_a_large_block_equal_the_plain_version(shape):
    rng = random.Random(str(shape))
    start = nearly_tileable(*shape, rng) >> 22 << 22
    for batch in every_board.board_columns(*shape, start, start + 2**22):
        tileable = np.flatnonzero(batch["tileable"](slice(None))).tolist()
        picked = np.array([*rng.sample(tileable, min(len(tileable), 6)), rng.randrange(2**20)])
        found = to_rows({name: column(picked) for name, column in batch.items()})
        assert found == [plain.describe(start + place, *shape) for place in picked.tolist()]
        start += 2**20


@st.composite
def spans(draw):
    """A shape, some masks around one that is nearly tileable, and a cut."""
    shape, rng = draw(st.sampled_from(SHAPES)), random.Random(draw(st.integers(0, 2**32)))
    start = max(nearly_tileable(*shape, rng) - rng.randrange(3000), 0)
    stop = min(start + rng.randrange(1, 20_000), 1 << shape[0] * shape[1])
    return (*shape, start, stop), rng.choice([None, rng.randint(0, max(shape))])


FILTERS = [
    {"connected": True},
    {"components_balanced": True},
    {"least_tilings": 1},
    {"most_tilings": 0, "components_balanced": True},
    {"most_tilings": 1},
    {"least_tilings": 2, "most_tilings": 5},
    {"connected": True, "least_tilings": 1, "most_tilings": 1},
    {"connected": True, "most_tilings": 0},
    {"least_tilings": 10**30},
]


def passing(batch, connected=False, components_balanced=False, least_tilings=0, most_tilings=2**40):
    kept = (least_tilings <= batch["tilings"]) & (batch["tilings"] <= most_tilings)
    kept &= batch["connected"] >= connected
    kept &= batch["components_balanced"] >= components_balanced
    return {name: values[kept] for name, values in batch.items()}


def joined(batches):
    copies = [{name: values.copy() for name, values in batch.items()} for batch in batches]
    return {name: np.concatenate([batch[name] for batch in copies]) for name in copies[0]}


def assert_filters_are_exact(span, cut, filters):
    everything = joined(kernel_batches(*span))
    for wanted in filters:
        found = joined(kernel_batches(*span, cut=cut, **wanted))
        np.testing.assert_equal(found, passing(everything, **wanted))


@settings(max_examples=40)
@given(spans(), st.sampled_from(FILTERS))
def test_a_filter_gives_exactly_the_boards_that_pass_in_order(span, wanted):
    assert_filters_are_exact(*span, [wanted])


@pytest.mark.parametrize("shape", [(2, 11), (11, 2), (4, 4)], ids=str)
def test_a_filter_is_exact_from_batch_to_batch(shape):
    size = 1 << shape[0] * shape[1]
    assert_filters_are_exact((*shape, max(size - 2**21, 0), size), None, FILTERS)


def tally_of(batches, fused):
    tally = Accumulator(BOARDS.tally, BOARDS.columns)
    for batch in batches:
        (tally.add_groups if fused else tally.add_rows)(batch)
    return to_rows(tally.result())


def assert_the_fused_tally_is_right(span, cut=None):
    fused = tally_of(board_tally.board_tally(*span, cut), True)
    assert fused == tally_of(kernel_batches(*span), False)


@settings(max_examples=50)
@given(spans())
def test_the_fused_tally_equals_the_tally_of_the_rows(span):
    assert_the_fused_tally_is_right(*span)


@pytest.mark.parametrize("shape", [(6, 6), (5, 10), (25, 2), (3, 12)], ids=str)
def test_the_fused_tally_is_right_on_the_fullest_boards(shape):
    size = 1 << shape[0] * shape[1]
    assert_the_fused_tally_is_right((*shape, size - 2**19 - 700, size))


def test_counting_loses_nothing_when_it_pauses(monkeypatch):
    span = (25, 2, 2**50 - 2**18, 2**50)
    monkeypatch.setattr(board_tally, "_LISTED", 10)
    assert len(list(board_tally.board_tally(*span, 4))) > 20
    monkeypatch.setattr(board_tally, "_BOARDS_AT_ONCE", 2**15)
    assert_the_fused_tally_is_right(span, 4)


@pytest.mark.parametrize("sample", [None, 3000])
def test_picked_rows_are_those_of_the_whole_batch(sample):
    picked = np.array([0, 5, 6, 1234, 1999])
    [batch] = BOARDS.params(rows=4, cols=5, sample=sample).columns(2048, 4096)
    for column in batch.values():
        assert column(picked).tolist() == column(slice(None))[picked].tolist()


def test_the_empty_board_has_one_tiling_and_is_not_connected():
    [row] = kernel_rows(2, 2, 0, 1)
    assert (row["tilings"], row["components"], row["connected"]) == (1, 0, False)


def test_a_thin_shape_and_its_transpose_have_the_same_figures(tmp_path):
    wide, tall = (
        dominosweep.run("boards", rows=rows, cols=cols, keep=False, results=tmp_path).figures
        for rows, cols in [(2, 13), (13, 2)]
    )
    assert wide == tall
    assert wide["boards"] == 2**26
