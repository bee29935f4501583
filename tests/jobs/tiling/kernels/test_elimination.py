import itertools
import random

import numpy as np
from flint import nmod_mat
from hypothesis import given, settings
from hypothesis import strategies as st

from dominosweep.jobs.common.numbers.modular import primes_below
from dominosweep.jobs.tiling.kernels import elimination


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_sparse_elimination_equals_dense_algebra_in_every_lane(seed):
    rng = random.Random(seed)
    size, zeros = rng.randint(1, 24), rng.choice([0, 8, 30])
    dense = np.array([rng.choices([1, -1] + [0] * zeros, k=size) for _ in range(size)])
    np.fill_diagonal(dense, 5)
    rows, cols = (each.copy() for each in dense.nonzero())
    plan = elimination.plan_for(size, rows, cols, dense[rows, cols])
    primes = [3, 5, 7, 11, *itertools.islice(primes_below(elimination.prime_limit(plan)), 12)]
    moduli, factors = elimination.moduli_of(primes), elimination.room_for_factors(plan, lower=True)
    determinants = elimination.factorise(plan, moduli, factors).astype(int)
    elimination.invert(plan, moduli, factors, 0)
    inverses = factors[elimination.places_of(plan, cols, rows)].astype(int)
    for lane, prime in enumerate(primes):
        leading = [nmod_mat(dense[:n, :n].tolist(), prime) for n in range(1, size + 1)]
        if any(minor.det() == 0 for minor in leading):
            assert determinants[lane] == 0
            continue
        assert determinants[lane] % prime == int(leading[-1].det())
        inverse = np.array([list(map(int, row)) for row in leading[-1].inv().tolist()])
        assert np.array_equal(inverses[:, lane] % prime, inverse[cols, rows])
