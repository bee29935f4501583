"""One term of the formula as it is written, with the whole determinant."""

import itertools
import math
from collections.abc import Sequence
from functools import cache

from flint import nmod_mat

from dominosweep.jobs.chains.kernels.terms import root_of_unity


@cache
def _pairs(order: int, prime: int) -> tuple[list[int], list[list[int]], list[list[int]]]:
    """The roots x, then x_j/x_k + x_k/x_j, and w = (x_j/x_k) / that, for each pair of them."""
    x = [pow(root_of_unity(order, prime), j, prime) for j in range(order)]
    sums = [[(x[j - k] + x[k - j]) % prime for k in range(order)] for j in range(order)]
    w = [
        [x[j - k] * pow(sums[j][k], -1, prime) % prime for k in range(order)] for j in range(order)
    ]
    return x, sums, w


def plain_term(counts: Sequence[int], prime: int) -> int:
    """What these counts, with every rotation of their support, add to the formula's average."""
    order, values = len(counts), sum(counts)
    x, sums, w = _pairs(order, prime)
    roots = [root for root, count in enumerate(counts) for _ in range(count)]
    product = math.prod(sums[j][k] for j, k in itertools.combinations(roots, 2))
    # The variable that is fixed at 1 comes first.
    laplacian = [[-w[j][k] for k in roots] for j in roots]
    for j, row in enumerate(laplacian):
        row[j] -= sum(row)
    determinant = int(nmod_mat([row[1:] for row in laplacian[1:]], prime).det())
    # Fixing a variable at the root x instead gives the same determinant over x squared.
    choices = sum(x[-2 * root % order] for root in roots)
    arrangements = math.factorial(values - 1) * choices
    used = [count > 0 for count in counts]
    rotations = len({tuple(used[turn:] + used[:turn]) for turn in range(order)})
    divisor = math.prod(map(math.factorial, counts)) * order**values
    return int(product * determinant * arrangements * rotations * pow(divisor, -1, prime) % prime)
