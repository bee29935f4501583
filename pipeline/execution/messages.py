"""What a client and its workers say to each other. On the wire it is all plain data."""

from enum import StrEnum
from typing import NamedTuple, TypedDict

from dominosweep.pipeline.errors import RunFailed
from dominosweep.pipeline.jobcode.loading import PackedJob


class SchedulerLost(RunFailed):
    """The scheduler has ended, or cannot be reached any more."""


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


class Parts(TypedDict):
    """A request to compute some parts in order. Only tiny parts come several to a task."""

    parts: list[int]
    timeout: float | None
    """How many seconds each may take."""


TASK_SECONDS = 0.5
"""A task begins no further part after this long, nor after a part that fails."""

Request = Parts | SpotCheck | None
"""None asks only whether the worker is fit for the run."""


class Kind(StrEnum):
    """How the work on a part, or a check, ended."""

    DONE = "done"
    """The detail is the worker's host or, for a spot check that was cut short, a note."""
    FAILED = "failed"
    """The part may succeed when tried again."""
    TIMED_OUT = "timed out"
    STOPPED = "stopped"
    UNFIT = "unfit"
    """The worker has other code or inputs, or does not see this start of the run."""
    STORAGE = "storage"
    BAD_KEEP = "bad keep"
    BAD_COLUMNS = "bad columns"
    DIFFERS = "differs"
    """A spot check found a difference."""


WireReply = tuple[str, str, float]


class Reply(NamedTuple):
    """A task returns one for each part that it began, or for its check. Rows never travel back."""

    kind: Kind
    detail: str = ""
    seconds: float = 0

    def to_wire(self) -> WireReply:
        """As plain data."""
        return self.kind.value, self.detail, self.seconds

    @classmethod
    def from_wire(cls, wire: WireReply) -> "Reply":
        """The inverse of `to_wire`."""
        return cls(Kind(wire[0]), wire[1], wire[2])
