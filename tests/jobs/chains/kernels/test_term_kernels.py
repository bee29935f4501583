import itertools
import math
import random

import pytest

from dominosweep.jobs.chains.kernels import term_kernels, terms
from dominosweep.jobs.chains.reference.terms_plain import plain_term
from dominosweep.jobs.chains.sweeps import known


@pytest.mark.parametrize("values", [3, 7, 15, 21, 29, 41])
def test_the_lanes_equal_the_plain_terms_for_large_and_tiny_primes(values, monkeypatch):
    """A tiny prime makes pivots vanish, which the kernel must hand back."""
    handed_back = []
    monkeypatch.setattr(
        term_kernels, "plain_term", lambda *term: handed_back.append(term) or plain_term(*term)
    )
    rng, supports = random.Random(values), terms.supports_of(values)
    tiny = next(n for n in itertools.count() if terms.is_usable(values, n))
    near_edges = [0, supports.terms - 20, int(rng.choice(supports.firsts)) - 9]
    for prime in (terms.primes_for(values)[0], tiny):
        assert handed_back == []
        for start in (max(n, 0) for n in (*near_edges, rng.randrange(supports.terms))):
            stop = min(start + 37, supports.terms)
            each = (plain_term(terms.counts_of(values, n), prime) for n in range(start, stop))
            assert term_kernels.sum_terms(values, prime, start, stop) == sum(each) % prime
    assert handed_back or values < 15


def test_the_bound_holds_and_is_within_a_few_bits():
    for double, circuits in known.CIRCUITS.items():
        orders = math.factorial(double // 2 - 1) ** (double + 1)
        assert circuits <= terms.bound_on_sum(double + 1) * orders < circuits << 16
