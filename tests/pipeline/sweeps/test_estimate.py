import random
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from dominosweep import BadInput, Column, Job
from dominosweep.pipeline.sweeps import estimate
from dominosweep.pipeline.sweeps.sweep import prepare


class NoParams(BaseModel):
    pass


def sweep_of(tmp_path, compute, **fields):
    columns = [Column("item", "int64")]
    job = Job(
        name="tree",
        version=1,
        params=NoParams,
        columns=columns,
        size=lambda params: 10**6,
        compute=compute,
        **fields,
    )
    return prepare(job, {}, keep=False, results=tmp_path)[0]


@pytest.mark.parametrize("seed", range(10))
def test_very_uneven_items_are_estimated_within_a_factor_of_two(tmp_path, monkeypatch, seed):
    """On a simulated clock, items take 50 ms on average, and one in twenty has a third of it."""
    clock = [0.0]

    def compute(params, start, stop, columns):
        for item in range(start, stop):
            clock[0] += 0.05 * random.Random(f"{seed} {item}").lognormvariate(-0.72, 1.2)
        yield {"item": range(start, stop)}

    monkeypatch.setattr(estimate, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    assert 25_000 < estimate.estimate(sweep_of(tmp_path, compute)).core_seconds < 100_000


def test_nothing_is_sampled_of_a_job_that_would_not_fit_in_memory(tmp_path):
    def refuse(params, free):
        raise BadInput("too large")

    with pytest.raises(BadInput, match="too large"):
        estimate.estimate(sweep_of(tmp_path, lambda *_: 1 / 0, check_memory=refuse))
