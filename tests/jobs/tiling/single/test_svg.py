from xml.etree import ElementTree

import dominosweep
from dominosweep.jobs.tiling.single.svg import DOMINOES, HOLE


def boxes(value):
    """The number of rectangles of each colour, apart from the background."""
    paths = ElementTree.fromstring(value._repr_svg_())
    return {p.get("fill"): p.get("d").count("M") for p in paths if p.get("fill") != HOLE}


def test_a_board_draws_each_of_its_cells():
    assert sorted(boxes(dominosweep.Board(2, 3, [(0, 0), (0, 1), (1, 1)])).values()) == [1, 2]
    assert boxes(dominosweep.Board(0, 0, [])) == {}


def test_a_tiling_is_a_list_that_draws_each_of_its_dominoes():
    tiling = dominosweep.random_tiling("4x6", seed=1)
    assert tiling == list(tiling)
    assert sum(boxes(tiling).values()) == 12
    across, down = dominosweep.tilings("2x2")
    assert (set(boxes(across)), set(boxes(down))) == (set(DOMINOES[:2]), set(DOMINOES[2:]))
