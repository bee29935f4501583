import math
from fractions import Fraction

import pytest

from dominosweep.jobs.tiling.kernels import five_methods
from tests.jobs.tiling.figures import figures


@pytest.mark.parametrize("shape", [(4, 4), (3, 6), (4, 5), (1, 9), (9, 1)], ids=str)
def test_five_methods_agree(shape):
    found = figures("crosscheck", rows=shape[0], cols=shape[1])
    assert (found["disagreements"], found["matching_test_precision"]) == (0, 1)
    assert found["boards"] == 2 ** math.prod(shape)


@pytest.mark.parametrize("name", five_methods.METHODS)
def test_a_planted_wrong_method_is_reported(name, monkeypatch):
    right = five_methods.METHODS[name]

    def wrong(masks, grid, neighbours, out):
        right(masks, grid, neighbours, out)
        out[masks == 0b101] = 1

    monkeypatch.setitem(five_methods.METHODS, name, wrong)
    found = figures("crosscheck", rows=3, cols=3)
    assert found["disagreements"] == 1
    assert found["matching_test_precision"] == (Fraction(98, 99) if name == "matching" else 1)
