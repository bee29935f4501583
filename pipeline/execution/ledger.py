"""What is done with the news of each part: progress, history, failures and the disk."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from dominosweep.pipeline.errors import note
from dominosweep.pipeline.files.progress import Meter
from dominosweep.pipeline.files.storage import StorageError
from dominosweep.pipeline.runs import history
from dominosweep.pipeline.runs.stored import StoredRun
from dominosweep.pipeline.sweeps.estimate import DiskWatch

_FAILURES_NOTED = 3


@dataclass
class Ledger:
    """Receives the dispatcher's events for one run."""

    run: StoredRun
    meter: Meter
    entry: history.Entry
    disk: DiskWatch
    refresh: Callable[[], None]
    _failing: set[int] = field(default_factory=set)
    _noted: int = 0

    def done(self, part: int, host: str) -> None:
        """A part is stored."""
        self._failing.discard(part)
        self.meter.failing = len(self._failing)
        self.meter.advance(self.run.manifest.items_in(part))
        self.entry.count_part(host)
        self.disk.after_part(part)

    def failed(self, part: int, error: str) -> None:
        """An attempt failed. It is recorded at once, since the run may go on for a week."""
        if part not in self._failing and self._noted < _FAILURES_NOTED:
            self._noted += 1
            note(f"Part {part} failed, and will be tried again; `status` shows why.")
        self._failing.add(part)
        self.meter.failing = len(self._failing)
        with contextlib.suppress(StorageError):  # The command's own message has it too.
            history.record_failure(self.run.store, self.run.manifest, part, error)

    def tick(self) -> None:
        """Time has passed."""
        self.refresh()
