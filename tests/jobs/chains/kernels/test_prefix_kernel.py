import numpy as np
import pytest

from dominosweep.jobs.chains.kernels.prefix_kernel import canonical_walks
from dominosweep.jobs.chains.lines.search import Search, full_set
from dominosweep.jobs.chains.reference import plain


@pytest.mark.parametrize(("double", "depth"), [(2, 0), (2, 3), (4, 9), (4, 10), (6, 9), (8, 8)])
def test_the_listing_kernel_equals_the_plain_search(double, depth):
    expected = plain.prefixes(tuple(full_set(double)), depth, True)
    assert list(filter(None, Search.of_set(double).walks(depth))) == expected
    assert np.array_equal(canonical_walks(double + 1, depth, len(expected)), expected)
    assert canonical_walks(double + 1, depth, len(expected) - 1) is None
