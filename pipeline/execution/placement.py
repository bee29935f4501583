"""Where the user asked for the work to be done."""

import re
from dataclasses import dataclass
from typing import Any

from dominosweep.pipeline.errors import BadInput

MAX_LOCAL_WORKERS = 1024


@dataclass(frozen=True, kw_only=True)
class Placement:
    """With nothing set, a local cluster on all cores."""

    workers: int | None = None
    scheduler: str | None = None
    profile: str | None = None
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
        if self.workers is not None and not 1 <= self.workers <= MAX_LOCAL_WORKERS:
            raise BadInput(f"--workers {self.workers}: it must be from 1 to {MAX_LOCAL_WORKERS}.")
        if self.wait_seconds is not None and not self.wait_seconds > 0:
            raise BadInput(f"--wait {self.wait_seconds:g}: it must be more than 0 seconds.")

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
    def parse(cls, text: str) -> "Shard":
        """From `I/N`."""
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if match is None or int(match[1]) >= int(match[2]):
            raise BadInput(f"--shard {text}: write I/N, with I from 0 to N-1, such as 0/4.")
        return cls(int(match[1]), int(match[2]))

    def __contains__(self, part: int) -> bool:
        """Whether the part is this shard's to compute."""
        return part % self.count == self.index
