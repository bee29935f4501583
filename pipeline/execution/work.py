"""The parts to compute for one run, and what becomes of each reply."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from dominosweep.pipeline.errors import BadInput, SweepError
from dominosweep.pipeline.execution.messages import TASK_SECONDS, Kind, Reply, TaskSpec
from dominosweep.pipeline.files.storage import StorageError

HOPELESS = 100
"""When this many parts have failed and the run has none done, the rest are not tried."""

_MOST_TO_A_TASK = 256


class Events(Protocol):
    """What the dispatcher reports about one run as it goes. An error raised here ends that run."""

    def done(self, part: int, host: str) -> None: ...
    def failed(self, part: int, error: str, *, is_final: bool) -> None: ...
    def confirm(self) -> None:
        """Raise if the run has been restarted or deleted."""

    def is_stored(self, part: int) -> bool:
        """Whether a part that was missing has appeared in the run's folder."""


@dataclass(eq=False)
class Work:
    """One run's share of the dispatcher's queue."""

    spec: TaskSpec
    parts: Sequence[int]
    events: Events
    proven: bool
    """Whether the job has finished some part of this run."""
    timeout: float | None = None
    """How many seconds a part may take."""
    failures: dict[int, str] = field(default_factory=dict)
    """The last error of each part that has not succeeded since."""
    crashed: set[int] = field(default_factory=set)
    timed_out: set[int] = field(default_factory=set)
    error: SweepError | None = None
    """What ended the work on this run, if anything did."""
    running: tuple[int, float] | None = None
    """The part that has been running longest, and the monotonic time at which it began."""
    _recent_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=16))

    @property
    def is_over(self) -> bool:
        """Whether no more of its parts should be tried."""
        return self.error is not None or (not self.proven and len(self.failures) >= HOPELESS)

    @property
    def parts_to_a_task(self) -> int:
        """As many as will take half of a task's time, going by the last that were finished."""
        if not (seconds := sum(self._recent_seconds)):
            return 1
        fitting = TASK_SECONDS / 2 * len(self._recent_seconds) / seconds
        return max(1, min(int(fitting), _MOST_TO_A_TASK))

    def settle(self, part: int, reply: Reply) -> None:
        """Record how an attempt at a part ended."""
        if self.error is None:
            try:
                self._settle(part, reply)
            except SweepError as error:
                self.error = error

    def _settle(self, part: int, reply: Reply) -> None:
        if reply.kind == Kind.DONE:
            self.proven = True
            self.failures.pop(part, None)
            if reply.seconds:
                self._recent_seconds.append(reply.seconds)
            self.events.done(part, reply.detail)
        elif reply.kind == Kind.STORAGE:
            self.events.confirm()
            raise StorageError(reply.detail)
        elif reply.kind == Kind.BAD_KEEP or (reply.kind == Kind.BAD_COLUMNS and not self.proven):
            raise BadInput(reply.detail)
        else:
            if reply.kind == Kind.TIMED_OUT:
                self.timed_out.add(part)
            self.failures[part] = reply.detail or "Its worker shut down."
            self.events.failed(part, self.failures[part], is_final=part in self.timed_out)
