"""Where the user asked for the work to be done, and which share of it."""

import contextlib
import numbers
import os
from dataclasses import dataclass
from typing import Any

from dominosweep.pipeline.errors import BadInput

MAX_LOCAL_WORKERS = 1024


def _number(given: object) -> float | None:
    """The value of a number or of its text. True and False are not numbers here."""
    if isinstance(given, str | numbers.Real) and not isinstance(given, bool):
        with contextlib.suppress(ValueError, OverflowError):
            return float(given)
    return None


def whole_number(given: object, least: int, most: int) -> int | None:
    """2, 2.0 or "2" as an integer; None for anything else, or outside the limits."""
    value = _number(given)
    if value is None or not value.is_integer():
        return None
    exact = int(given) if isinstance(given, numbers.Integral) else int(value)
    return exact if least <= exact <= most else None


def seconds(given: object, option: str) -> float:
    """A length of time that the user gave for `option`."""
    value = _number(given)
    if value is None or not value > 0:
        raise BadInput(f"{option} {given!r}: it must be a number of seconds, more than 0.")
    return value


@dataclass(frozen=True, kw_only=True)
class Placement:
    """With nothing set, a local cluster on all cores.

    The fields are checked and converted, so they may be given as a Python user passed them.
    """

    workers: int | None = None
    scheduler: str | None = None
    profile: str | None = None
    """The file of a cluster profile."""
    client: Any = None
    dashboard: bool = False
    wait_seconds: float | None = None

    def __post_init__(self) -> None:
        choices = {
            "--workers": self.workers,
            "--scheduler": self.scheduler,
            "--cluster": self.profile,
            "a client": self.client,
        }
        chosen = [name for name, value in choices.items() if value is not None]
        if len(chosen) > 1:
            raise BadInput(f"{chosen[0]} and {chosen[1]} cannot be used together. Choose one.")
        if self.workers is not None:
            if (count := whole_number(self.workers, 1, MAX_LOCAL_WORKERS)) is None:
                raise BadInput(
                    f"--workers {self.workers!r}: "
                    f"it must be a whole number from 1 to {MAX_LOCAL_WORKERS}."
                )
            object.__setattr__(self, "workers", count)
        if self.wait_seconds is not None:
            object.__setattr__(self, "wait_seconds", seconds(self.wait_seconds, "--wait"))
        for name, option, expected in [
            ("scheduler", "--scheduler", "an address or a scheduler file"),
            ("profile", "--cluster", "a profile's file"),
        ]:
            given = getattr(self, name)
            if isinstance(given, os.PathLike):
                object.__setattr__(self, name, os.fspath(given))
            elif not isinstance(given, str | None):
                raise BadInput(
                    f"{option} takes {expected}, not a {type(given).__name__}. "
                    "Pass a Dask client as client."
                )
        if self.client is not None:
            from distributed import Client

            if not isinstance(self.client, Client):
                kind = type(self.client).__name__
                raise BadInput(f"client must be a distributed.Client, not a {kind}.")

    @property
    def is_local(self) -> bool:
        """Whether the workers are started on this machine."""
        return self.scheduler is None and self.profile is None and self.client is None

    @property
    def local_workers(self) -> int:
        """How many parts a local cluster computes at once."""
        from dask.system import CPU_COUNT

        return self.workers or int(CPU_COUNT)


@dataclass(frozen=True)
class Shard:
    """The parts whose number leaves the remainder `index` when divided by `count`."""

    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, given: object) -> "Shard":
        """From the text `I/N`, or the pair `(I, N)`."""
        pair = given.split("/") if isinstance(given, str) else given
        if isinstance(pair, tuple | list) and len(pair) == 2:
            index, count = (whole_number(each, 0, 10**9) for each in pair)
            if index is not None and count is not None and index < count:
                return cls(index, count)
        raise BadInput(f"--shard {given}: write I/N, with I from 0 to N-1, such as 0/4.")

    def __contains__(self, part: int) -> bool:
        """Whether the part is this shard's to compute."""
        return part % self.count == self.index
