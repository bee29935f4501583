import itertools
import random
from collections import Counter

import networkx as nx
import pytest

from dominosweep.jobs.chains.lines import trail
from dominosweep.jobs.chains.lines.trail import find_line, why_no_line


def is_line_of(line, tiles):
    same_tiles = Counter(map(frozenset, line)) == Counter(map(frozenset, tiles))
    return same_tiles and all(a[1] == b[0] for a, b in itertools.pairwise(line))


@pytest.mark.parametrize("ring", [False, True])
def test_a_line_is_found_exactly_when_networkx_says_there_is_one(ring):
    rng, found = random.Random(3), 0
    for _ in range(600):
        values = [0, 1, -2, "a", "b", 5][: rng.randint(1, 6)]
        tiles = [tuple(rng.choices(values, k=2)) for _ in range(rng.randint(1, 9))]
        possible = (nx.is_eulerian if ring else nx.has_eulerian_path)(nx.MultiGraph(tiles))
        line = find_line(tiles, ring)
        assert (line is not None) == (why_no_line(tiles, ring) is None) == possible
        if possible:
            found += 1
            assert is_line_of(line, tiles)
            assert not ring or line[0][0] == line[-1][1]
    assert 100 < found < 550


def test_a_long_line_needs_no_recursion_and_is_the_same_when_compiled(monkeypatch):
    rng = random.Random(1)
    tiles = list(itertools.pairwise(rng.choices(range(5000), k=20_000)))
    rng.shuffle(tiles)
    line = find_line(tiles)
    assert is_line_of(line, tiles)
    monkeypatch.setattr(trail, "_WORTH_COMPILING", 0)
    assert find_line(tiles) == line
    assert find_line([*tiles, (-1, -1)]) is None


def test_the_reason_names_the_odd_values_or_the_tiles_cut_off():
    assert "(0, 1, 2, 3)" in why_no_line([(0, 1), (0, 2), (0, 3)])
    assert "1 tile is cut off (9-9)" in why_no_line([(9, 9), (0, 1), (1, 2)])
    assert "and 20 more" in why_no_line([(0, n) for n in range(1, 31)])
