"""One command's work on one run: what it records as parts end, and what it makes of the result."""

import contextlib
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, note
from dominosweep.pipeline.execution.messages import TaskSpec
from dominosweep.pipeline.execution.work import Work
from dominosweep.pipeline.files.progress import Meter
from dominosweep.pipeline.files.storage import StorageError
from dominosweep.pipeline.runs import folder, history
from dominosweep.pipeline.runs.activity import forget_activities
from dominosweep.pipeline.runs.folder import (
    TALLY,
    Inventory,
    remove_parts,
    take_inventory,
    tally_file,
)
from dominosweep.pipeline.runs.manifest import MANIFEST, Manifest, Replaced
from dominosweep.pipeline.runs.merged_tallies import save_block
from dominosweep.pipeline.runs.stored import StoredRun
from dominosweep.pipeline.sweeps.estimate import DiskWatch
from dominosweep.pipeline.sweeps.sweep import Sweep
from dominosweep.pipeline.wording import counted

_FAILURES_NOTED = 3
_DISPOSABLE_SECONDS = 60


def task_spec(sweep: Sweep, manifest: Manifest) -> TaskSpec:
    """What a worker needs to add to the start of the run that has this manifest."""
    return TaskSpec(
        job=sweep.loaded.packed,
        location=sweep.store.location,
        run=manifest.id,
        token=manifest.token,
        inputs=[asdict(each) for each in sweep.inputs if each.name in manifest.inputs],
    )


@dataclass(eq=False)
class Ledger:
    """Receives the dispatcher's events for one run. All the runs of a grid share one meter."""

    sweep: Sweep
    run: StoredRun
    parts: list[int]
    facts: dict[str, Any]
    meter: Meter
    created: bool = False
    """Whether this command put the run in a folder that had none."""
    parts_done: int = 0

    _failing: set[int] = field(default_factory=set)
    _started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.entry = history.Entry(self.run.store, self.facts)
        self.disk = DiskWatch(self.sweep, self.run, len(self.parts))
        self._done_in_block = Counter(
            {n: len(parts) for n, (parts, _) in self.run.inventory.blocks.items()}
        )
        self.work = Work(
            task_spec(self.sweep, self.run.manifest),
            self.parts,
            self,
            proven=bool(self.run.inventory.done),
            timeout=self.sweep.settings.get("part_timeout"),
        )

    @property
    def is_finished(self) -> bool:
        """Whether all the parts that this command set out to compute are done."""
        return self.parts_done >= len(self.parts)

    def is_stored(self, part: int) -> bool:
        """Whether a part that had no tally file at the start has one now."""
        before = self.run.inventory
        is_new = part not in before.damaged and part not in before.done
        return is_new and self.run.store.read(tally_file(part)) is not None

    def done(self, part: int, host: str) -> None:
        """A part is stored."""
        self.meter.failing -= part in self._failing
        self._failing.discard(part)
        self.parts_done += 1
        self.meter.advance(self.run.manifest.items_in(part))
        self.entry.count_part(host)
        self.disk.after_part(part)
        block = part // folder.BLOCK_PARTS
        self._done_in_block[block] += 1
        if self._done_in_block[block] == folder.BLOCK_PARTS < self.run.manifest.parts:
            with contextlib.suppress(RunFailed):  # It only saves time at the end.
                save_block(self.run.store, self.run.manifest, block)

    def failed(self, part: int, error: str, *, is_final: bool) -> None:
        """An attempt failed. It is recorded at once, since the run may go on for a week."""
        if part not in self._failing:
            self._failing.add(part)
            self.meter.failing += 1
            if self.meter.failing <= _FAILURES_NOTED:
                name = self.run.store.name
                of = "" if name == self.meter.name else f" of {name}"
                what = "timed out" if is_final else "failed, and will be tried again"
                note(f"Part {part}{of} {what}; `status` shows why.")
        with contextlib.suppress(StorageError):  # The command's own message has it too.
            history.record_failure(self.run.store, self.run.manifest, part, error)

    def confirm(self) -> None:
        """Raise if the run has been restarted or deleted."""
        self.run.store.guard()

    def close(self) -> None:
        """Record the end of this command's work in the run's history."""
        with contextlib.suppress(Replaced):  # `result` reports it.
            self.entry.close()

    def result(self, *, allow_code_change: bool) -> StoredRun:
        """The run as it is now. It raises unless all the parts that were asked for are there."""
        store, run = self.run.store, self.run
        if self.parts:
            run = StoredRun(store, take_inventory(store, run.manifest))
            self.confirm()
        missing = set(run.inventory.missing())
        if failures := {
            part: error for part, error in self.work.failures.items() if part in missing
        }:
            raise RunFailed(failure_report(run, failures))
        others = run.inventory.codes - self.run.inventory.codes - {self.sweep.loaded.code}
        if others and not allow_code_change:
            raise RunFailed(
                f"Meanwhile, other job code has added parts to {store.shown}. "
                "Make it again with --fresh, unless the difference alters no row."
            )
        if lost := sorted(missing.intersection(self.parts)):
            raise RunFailed(
                f"Part {lost[0]} was computed, but {store.shown} does not hold it whole. Workers "
                "must share the run's storage with this machine, not have a copy of it."
            )
        if run.inventory.complete:
            with contextlib.suppress(StorageError):
                forget_activities(store)
        return run

    def is_disposable(self, error: SweepError) -> bool:
        """Whether this command made the run, and nothing of value would go with it."""
        store = self.run.store
        if not self.created:
            return False
        # After bad input the run can never finish. It can go if it is ours and has cost little.
        if isinstance(error, BadInput) and time.monotonic() < self._started + _DISPOSABLE_SECONDS:
            return len(history.history_files(store)) <= (self.parts_done > 0)
        return not (store.entries(TALLY) or history.failures(store, Inventory(self.run.manifest)))

    def withdraw(self) -> None:
        """Leave no folder behind from a run that never got going."""
        with contextlib.suppress(StorageError, Replaced):
            remove_parts(self.run.store)
            self.run.store.remove([MANIFEST])
            self.run.store.remove_created_folders()


def failure_report(run: StoredRun, failures: dict[int, str]) -> str:
    """The first failed part with its error, the numbers of the others, and how to go on."""
    first, *others = sorted(failures)
    start, stop = run.manifest.span(first)
    lines = [f"Part {first} (items {start} to {stop - 1}) failed:", failures[first]]
    if others:
        listed = ", ".join(map(str, others[:10])) + (", ..." if len(others) > 10 else "")
        lines.append(f"{counted(len(others), 'other part')} failed too: {listed}.")
    if (untried := run.manifest.parts - len(run.inventory.done) - len(failures)) > 0:
        lines.append(f"{counted(untried, 'more part')} remain.")
    lines.append(f"Done and kept: {run.coverage}. Resume with: {run.resume_command}")
    return "\n".join(lines)
