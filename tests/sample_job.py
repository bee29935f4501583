"""A third party's job, which tests install through an entry point and steer with files.

In the folder $SAMPLE_CONTROL, each part that starts adds a line to `log`. A file `hold-N` keeps
part N running until it is deleted; `raise-N` and `crash-N` make it fail. With `stuck-N` it
sleeps for ten minutes in one C call that holds the GIL.
"""

import ctypes
import dataclasses
import os
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel

import dominosweep

PART = 10


class Params(BaseModel):
    limit: int = 80


def compute(params, start, stop, columns):
    control, part = Path(os.environ["SAMPLE_CONTROL"]), start // PART
    with (control / "log").open("a") as log:
        log.write(f"{part} {os.getpid()}\n")
    if (control / f"raise-{part}").exists():
        raise ArithmeticError(f"part {part} is cursed")
    if (control / f"crash-{part}").exists():
        os._exit(9)
    if (control / f"stuck-{part}").exists():
        ctypes.PyDLL(None).sleep(600)
    for n in range(start, stop):
        while n == start + 1 and (control / f"hold-{part}").exists():
            time.sleep(0.02)
            yield {name: [] for name in ("n", "odd", "wide", "power", "word")}
        yield {
            "n": np.array([n]),
            "odd": [n % 2 == 1],
            "wide": [2**64 - 1 - n],
            "power": [7**n],
            "word": ["=1+1" if n == 0 else f"w{n}"],
        }


SAMPLE = dominosweep.Job(
    name="sample",
    params=Params,
    columns=[
        dominosweep.Column("n", "int32"),
        dominosweep.Column("odd", "bool"),
        dominosweep.Column("wide", "uint64"),
        dominosweep.Column("power", "bignum"),
        dominosweep.Column("word", "string"),
    ],
    size=lambda params: params.limit,
    compute=compute,
    tally=dominosweep.Tally(by=["odd"], sums=["wide", "power"], least=["n"], greatest=["power"]),
    part_size=lambda params: PART,
    threads=True,
)
IN_PROCESSES = dataclasses.replace(SAMPLE, name="sample_processes", threads=False)
