"""A job whose parts do next to nothing, so that a run of it measures the pipeline alone.

All its parts have the same rows, so a large run of it can be made by copying.
"""

from collections.abc import Collection, Iterator

import numpy as np
from pydantic import BaseModel

import dominosweep


class Params(BaseModel):
    """One item to a part."""

    parts: int


def _compute(
    params: Params, start: int, stop: int, _: Collection[str]
) -> Iterator[dict[str, object]]:
    yield {"one": np.ones(stop - start, np.int64), "flag": np.ones(stop - start, np.bool_)}


MANY_PARTS = dominosweep.Job(
    name="many_parts",
    params=Params,
    columns=[dominosweep.Column("one", "int64"), dominosweep.Column("flag", "bool")],
    size=lambda params: params.parts,
    compute=_compute,
    tally=dominosweep.Tally(by=["flag"], sums=["one"]),
    part_size=lambda params: 1,
    threads=True,
)
