import pytest

import dominosweep
from dominosweep.jobs.tiling.kernels import census_kernels
from dominosweep.jobs.tiling.reference import census_plain
from dominosweep.jobs.tiling.sweeps.census import CENSUS, TESTS
from dominosweep.pipeline.sweeps import memory
from tests.jobs.tiling.figures import figures

CENSUS_SHAPES = [(r, c) for r in range(1, 23) for c in range(1, 22 // r + 1)] + [(5, 5), (4, 7)]


def test_the_census_equals_the_sweep():
    for rows, cols in (shape for shape in CENSUS_SHAPES if shape[0] >= shape[1] or shape[0] > 2):
        counted, swept = (figures(job, rows=rows, cols=cols) for job in ("census", "boards"))
        assert counted.items() <= swept.items()


def test_the_census_of_7x7_is_the_known_one():
    found = figures("census", rows=7, cols=7)
    assert (found["tileable"], found["uniquely_tileable"]) == (1800600894667, 425308904322)
    assert found["components_balanced"] == 3112080750595


def test_census_counts_pass_64_bits():
    a, b = 1, 1  # A strip is tileable when its cells come in pairs: Fibonacci.
    for _ in range(199):
        a, b = b, a + b
    found = figures("census", rows=200, cols=1)
    assert found["tileable"] == found["uniquely_tileable"] == found["components_balanced"] == b
    assert found["boards"] == 2**200


@pytest.mark.parametrize("test", TESTS)
def test_the_census_equals_the_plain_version_in_chunks_of_any_size(test, monkeypatch):
    monkeypatch.setattr(census_kernels, "_WORDS_AT_ONCE", 6)
    for sides in [(3, 25), (5, 4), (8, 2)]:
        *_, passing = census_kernels.census(test, *sides)
        assert passing == census_plain.census(test, *sides)


@pytest.mark.parametrize("test", TESTS)
def test_the_census_is_the_same_along_either_side(test):
    for width, length in [(12 if test == "components" else 13, 2), (9, 3)]:
        *_, wide = census_kernels.census(test, width, length)
        *_, narrow = census_kernels.census(test, length, width)
        assert wide == narrow


def test_limits_follow_the_memory_that_is_free():
    CENSUS.check_memory(CENSUS.params(rows=12, cols=12, tests="tileable"), 4 * 10**9)
    CENSUS.check_memory(CENSUS.params(rows=10, cols=10), 20 * 10**9)
    with pytest.raises(dominosweep.BadInput, match=r"not fit in memory.*Try tests=tileable, or"):
        CENSUS.check_memory(CENSUS.params(rows=10, cols=10), 10**9)


def test_a_run_too_large_for_this_machine_is_refused_but_a_stored_one_opens(tmp_path, monkeypatch):
    stored = dominosweep.run("census", rows=4, cols=4, results=tmp_path)
    monkeypatch.setattr(memory, "free_bytes", lambda: 10)
    assert dominosweep.run("census", rows=4, cols=4, results=tmp_path).figures == stored.figures
    with pytest.raises(dominosweep.BadInput, match="would not fit in memory"):
        dominosweep.run("census", rows=5, cols=5, out=tmp_path / "large")
    assert not (tmp_path / "large").exists()
