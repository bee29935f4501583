import random
from collections import Counter

import numpy as np
import pytest

from dominosweep.jobs.polyominoes.kernels import growth
from dominosweep.jobs.polyominoes.kernels.columns import lazy_columns
from dominosweep.jobs.polyominoes.kernels.orientation import STRIDE, TOP, distinct_images
from dominosweep.jobs.polyominoes.kernels.prefixes import prefixes
from dominosweep.jobs.polyominoes.reference import listing_plain, plain
from dominosweep.jobs.polyominoes.sweeps import known


def rows_of(found, symmetry):
    columns = lazy_columns(found, distinct_images(symmetry))
    values = [column(slice(None)).tolist() for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]


def listed(cells, depth, starts, symmetry, least=0, capacity=1 << 12):
    weights = distinct_images(symmetry).sum(axis=1)
    batches = growth.search(cells, depth, np.array(starts, np.int64), weights, least, capacity)
    return [row for _, found in batches for row in rows_of(found, symmetry)]


def cells_of(text):
    rows = enumerate(text.split("/"))
    return frozenset((r, c) for r, row in rows for c, mark in enumerate(row) if mark == "O")


def test_there_is_a_prefix_for_each_fixed_polyomino():
    for depth in range(1, 12):
        assert len(np.unique(prefixes(depth))) == known.FIXED.by_cells[depth]


@pytest.mark.parametrize(("symmetry", "alike"), [("free", 8), ("one_sided", 4), ("fixed", 1)])
def test_every_polyomino_is_listed_exactly_once(symmetry, alike):
    for cells in range(1, 9):
        depth = max(cells - 3, 0)
        shapes = [cells_of(row["shape"]) for row in listed(cells, depth, prefixes(depth), symmetry)]
        covered = Counter(each for shape in shapes for each in set(plain.images(shape)[:alike]))
        assert covered == Counter(plain.fixed_polyominoes(cells))


def random_prefix(rng, depth, cells):
    """A random walk down the plain tree, and the same path as queue indices.

    It prefers early cells, which keeps the queue long.
    """
    while True:
        node, mask, passed = listing_plain.prefixes(0)[0], 0, 0
        while len(node[0]) < depth and node[1]:
            skip = min(int(rng.expovariate(cells / 20)), len(node[1]) - 1)
            node = list(listing_plain.descendants(node, len(node[0]) + 1))[skip]
            mask, passed = mask | 1 << (passed + skip), passed + skip + 1
        if node[1]:
            return node, mask


@pytest.mark.parametrize("cells", [9, 12, 16])
def test_the_rows_below_a_prefix_equal_the_reference(cells):
    rng, compared = random.Random(cells), 0
    while compared < 300:
        node, mask = random_prefix(rng, cells - 2, cells)
        expected = listing_plain.rows(node, cells, "one_sided")
        assert listed(cells, cells - 2, [mask], "one_sided") == expected
        compared += len(expected)


@pytest.mark.parametrize("cells", [24, 26])
def test_the_largest_sizes_have_the_rows_that_their_shapes_should(cells):
    rng, rows = random.Random(cells), []
    weights = distinct_images("free").sum(axis=1)
    for _ in range(20):
        starts = np.array([random_prefix(rng, 14, cells)[1]])
        _, found = next(growth.search(cells, 14, starts, weights, 1, 50))
        rows += rows_of(found, "free")[-10:]
    assert len(rows) > 100
    assert max(row["tilings"] for row in rows) > 3
    for row in rows:
        shape = cells_of(row["shape"])
        assert len(shape) == cells
        assert shape == max(plain.images(shape), key=listing_plain.rank)
        assert row == listing_plain.describe(shape)


@pytest.mark.parametrize(
    "text",
    [
        "O" * 14 + "/O............." * 12,
        "O" * 26,
        "OOOOO/O.O.O/OOOOO/O.O.O/OOOOO",
        "OOO./O.OO/OO.O/.OOO",
        "OO./O.O/OOO",
    ],
)
def test_every_image_of_an_extreme_shape_has_the_right_columns(text):
    shape = cells_of(text)
    places = np.array([[(row + TOP) * STRIDE + col + 20 for row, col in shape]], np.uint16)
    found = growth.Found(places, np.zeros(1, np.int32), np.ones(1, np.uint8))
    names = ["shape", "mask_0", "mask_1", "mask_2", "width", "leaves", "holes", "perimeter"]
    for row, image in zip(rows_of(found, "fixed"), plain.images(shape), strict=True):
        expected = listing_plain.describe(image)
        assert [row[name] for name in names] == [expected[name] for name in names]


def test_pausing_the_search_changes_no_row():
    assert listed(9, 2, prefixes(2), "free", capacity=1) == listed(9, 5, prefixes(5), "free")


@pytest.mark.parametrize("least", [1, 2, 4])
def test_a_least_class_leaves_out_only_the_shapes_below_it(least):
    every = listed(10, 4, prefixes(4), "free")
    expected = [row for row in every if row["colour_balanced"] + row["tilings"] >= least]
    assert listed(10, 4, prefixes(4), "free", least) == expected != []
