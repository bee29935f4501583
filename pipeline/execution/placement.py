"""Where the user asked for the work to be done, and which share of it."""

import os
from dataclasses import dataclass
from typing import Any

from dominosweep.pipeline.data.quantities import seconds, whole_number
from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.files.storage import without_secrets
from dominosweep.pipeline.files.text_file import user_path

MAX_LOCAL_WORKERS = 1024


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
    def options(self) -> list[str]:
        """The words of a command line that ask for it again, from any folder."""
        scheduler = self.scheduler
        if scheduler is not None and "://" not in scheduler and user_path(scheduler).exists():
            scheduler = str(user_path(scheduler).absolute())
        values = {
            "--workers": self.workers,
            "--scheduler": scheduler and without_secrets(scheduler),
            "--cluster": self.profile and user_path(self.profile).absolute(),
            "--wait": self.wait_seconds and f"{self.wait_seconds:g}",
        }
        return [word for flag, value in values.items() if value for word in (flag, str(value))]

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
