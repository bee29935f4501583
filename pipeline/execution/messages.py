"""What a client and its workers say to each other. On the wire it is all plain data."""

from enum import StrEnum
from typing import NamedTuple, TypedDict

from dominosweep.pipeline.jobcode.loading import PackedJob


class TaskSpec(TypedDict):
    """What all the tasks of one run share."""

    job: PackedJob
    location: str
    run: str
    token: str
    inputs: list[dict[str, str]]
    """The fields of each `InputFile`."""


class SpotCheck(TypedDict):
    """A request to compare a finished part with what the job computes now."""

    part: int
    floats: bool
    seconds: float


Request = int | SpotCheck | None
"""A part to compute, a spot check, or None to ask only whether the worker is fit for the run."""


class Kind(StrEnum):
    """How a task ended."""

    DONE = "done"
    """The detail is the worker's host or, for a spot check that was cut short, a note."""
    FAILED = "failed"
    """The part may succeed when tried again."""
    STOPPED = "stopped"
    UNFIT = "unfit"
    """The worker has other code or inputs, or does not see this start of the run."""
    STORAGE = "storage"
    BAD_KEEP = "bad keep"
    BAD_COLUMNS = "bad columns"
    DIFFERS = "differs"
    """A spot check found a difference."""


WireReply = tuple[str, str]


class Reply(NamedTuple):
    """A task's result. Rows never travel back."""

    kind: Kind
    detail: str = ""

    def to_wire(self) -> WireReply:
        """As two plain strings."""
        return self.kind.value, self.detail

    @classmethod
    def from_wire(cls, pair: WireReply) -> "Reply":
        """The inverse of `to_wire`."""
        return cls(Kind(pair[0]), pair[1])
