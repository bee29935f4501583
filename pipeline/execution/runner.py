"""Taking a sweep from its folder's present state to a finished run."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from dominosweep.pipeline.data.params import validate
from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, note
from dominosweep.pipeline.execution.ledger import Ledger
from dominosweep.pipeline.execution.placement import Placement, Shard
from dominosweep.pipeline.files.progress import Meter, showing
from dominosweep.pipeline.files.storage import StorageError
from dominosweep.pipeline.jobcode.loading import LoadedJob
from dominosweep.pipeline.runs import history
from dominosweep.pipeline.runs.folder import TALLY, Inventory, remove_parts, take_inventory
from dominosweep.pipeline.runs.manifest import MANIFEST
from dominosweep.pipeline.runs.stored import StoredRun
from dominosweep.pipeline.sweeps.admission import admit, existing_manifest, made_by_other_code
from dominosweep.pipeline.sweeps.estimate import DiskWatch
from dominosweep.pipeline.sweeps.outcome import Outcome, conclude
from dominosweep.pipeline.sweeps.sweep import Sweep
from dominosweep.pipeline.wording import counted

if TYPE_CHECKING:
    from dominosweep.pipeline.execution.cluster import Cluster
    from dominosweep.pipeline.execution.dispatch import Dispatcher

_DISPOSABLE_SECONDS = 60


@dataclass(kw_only=True)
class Runner:
    """Runs sweeps one after another. A cluster is started when first needed, and then shared."""

    command: Sequence[str]
    placement: Placement = field(default_factory=Placement)
    shard: Shard | None = None
    fresh: bool = False
    allow_code_change: bool = False
    progress: bool = True
    on_start: Callable[[], None] = lambda: None
    """Called when the workers are ready, just before the first part."""

    _stack: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    _cluster: "Cluster | None" = None
    _disposable: bool = False
    _shape: tuple[bool, int] = (False, 0)

    def __enter__(self) -> Self:
        if self.fresh and self.shard is not None:
            raise BadInput("--fresh with --shard would delete the other shards' work.")
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def check(self, sweep: Sweep) -> StoredRun | None:
        """Refuse a sweep that its folder cannot take; else give the run it would continue."""
        if self.fresh:
            existing_manifest(sweep.store)
            return None
        return admit(sweep, allow_code_change=self.allow_code_change)

    def execute(self, sweep: Sweep) -> Outcome:
        """Compute whatever is missing."""
        run = self.check(sweep)
        if run is not None and run.inventory.complete:
            if made_by_other_code(run, sweep):
                note(f"Other code made {sweep.store.shown}; --fresh computes it again.")
            elif self.progress:
                note(f"{sweep.store.shown} is already finished.")
            return conclude(run, sweep.job if run.is_made_by(sweep.job) else None, recompute=True)
        facts = history.circumstances(self.command, sweep.loaded.code_hash)
        created = self._disposable = False
        try:
            if run is None:
                run, created = self._begin(sweep, facts)
            run = self._complete(sweep, run, facts)
        except SweepError:
            self._withdraw(sweep, created)
            raise
        return conclude(run, sweep.job if run.is_made_by(sweep.job) else None, recompute=True)

    def repair(self, loaded: LoadedJob, run: StoredRun, parts: list[int]) -> None:
        """Compute some parts of a run again, whatever state they are in."""
        manifest = run.manifest
        hashes = set(run.inventory.code_hashes) or {str(manifest.provenance.get("code_hash"))}
        if loaded.code_hash not in hashes and not self.allow_code_change:
            raise BadInput(
                f"The code of {manifest.job} has changed since {run.store.shown} was made. "
                "Use --allow-code-change if the change alters no row."
            )
        sweep = Sweep(loaded, validate(loaded.job, manifest.params), manifest, run.store)
        facts = history.circumstances(self.command, loaded.code_hash)
        if failures := self._compute(sweep, run, parts, facts):
            raise RunFailed(_report(run, failures))

    def _begin(self, sweep: Sweep, facts: dict[str, Any]) -> tuple[StoredRun, bool]:
        """Write the manifest; also say whether this call made the run."""
        store = sweep.store
        manifest = replace(sweep.manifest, provenance=facts | sweep.loaded.provenance)
        if self.placement.profile is None:
            # A batch queue can take hours, so only there is the folder tried before the workers.
            self._dispatcher(sweep, manifest.id, manifest.parts).wait_for_a_worker()
        created = store.create(MANIFEST, manifest.to_bytes())
        if not created and not self.fresh:  # Another client was a moment quicker.
            run = self.check(sweep)
            return (run, False) if run is not None else self._begin(sweep, facts)
        if not created:
            # Nothing is deleted until there are workers fit to make it again.
            old = existing_manifest(store) or manifest
            self._dispatcher(sweep, old.id, manifest.parts).check_workers()
            remove_parts(store)
            store.write(MANIFEST, manifest.to_bytes())
        return StoredRun(store, Inventory(manifest)), created

    def _withdraw(self, sweep: Sweep, created: bool) -> None:
        """Leave no folder behind from a run that never got going."""
        store = sweep.store
        with contextlib.suppress(StorageError):
            if created and self.shard is None:
                tried = store.entries(TALLY) or history.failures(store, Inventory(sweep.manifest))
                if self._disposable or not tried:
                    self._close_cluster()
                    remove_parts(store)
                    store.remove([MANIFEST])
            if store.read(MANIFEST) is None:
                store.remove_created_folders()

    def _complete(self, sweep: Sweep, run: StoredRun, facts: dict[str, Any]) -> StoredRun:
        store, manifest, shard = run.store, run.manifest, self.shard or Shard()
        if damaged := run.inventory.damaged:
            first = next(iter(damaged.values()))
            note(f"{counted(len(damaged), 'damaged part')} will be computed again: {first}.")
        if parts := [part for part in run.inventory.missing() if part in shard]:
            failures = self._compute(sweep, run, parts, facts)
            run = StoredRun(store, take_inventory(store, manifest))
            failures = {
                part: failures[part] for part in run.inventory.missing() if part in failures
            }
            if failures:
                raise RunFailed(_report(run, failures))
        if made_by_other_code(run, sweep) and not self.allow_code_change:
            raise RunFailed(
                f"Meanwhile, other job code has added parts to {store.shown}. "
                "Make it again with --fresh, unless the difference alters no row."
            )
        if lost := [part for part in run.inventory.missing() if part in shard]:
            raise RunFailed(
                f"Part {lost[0]} was computed, but {store.shown} does not hold it whole. Workers "
                "must share the run's storage with this machine, not have a copy of it."
            )
        return run

    def _compute(
        self, sweep: Sweep, run: StoredRun, parts: list[int], facts: dict[str, Any]
    ) -> dict[int, str]:
        manifest = run.manifest
        sweep.loaded.remember()
        disk = DiskWatch(sweep, run, len(parts))
        disk.before_starting()
        dispatcher = self._dispatcher(sweep, manifest.id, len(parts))
        dispatcher.check_workers()
        self.on_start()
        total = len(parts) if self.shard else manifest.parts
        items = sum(map(manifest.items_in, parts))
        meter = Meter(run.store.name, sweep.job.unit, total, total - len(parts), items)
        entry, started = history.Entry(run.store, facts), time.monotonic()

        try:
            with contextlib.closing(entry), showing(meter, self.progress) as refresh:
                ledger = Ledger(run, meter, entry, disk, refresh)
                return dispatcher.run(parts, ledger, proven=bool(run.inventory.done))
        except BadInput:
            # The run can never finish. If it is all this call's and has cost little, it can go.
            is_ours = len(history.history_files(run.store)) <= (meter.parts_done > 0)
            self._disposable = is_ours and time.monotonic() - started < _DISPOSABLE_SECONDS
            raise
        except RunFailed as error:
            if meter.parts_done:
                error.args = (
                    f"{error}\nFinished parts are kept. Resume with: {run.resume_command}",
                )
            raise

    def _dispatcher(self, sweep: Sweep, run_id: str, parts: int) -> "Dispatcher":
        from dominosweep.pipeline.execution.cluster import connect
        from dominosweep.pipeline.execution.dispatch import Dispatcher

        job, placement = sweep.job, self.placement
        if placement.is_local and job.warm_up is not None:
            # A fault here will recur in a part, which reports it with its items.
            with contextlib.suppress(Exception):
                job.warm_up(sweep.params)
        # Idle threads cost nothing, but each process takes a second to start.
        workers = placement.local_workers if job.threads else min(placement.local_workers, parts)
        if (placement.is_local or placement.profile) and (
            job.threads != self._shape[0] or (placement.is_local and workers > self._shape[1])
        ):
            self._close_cluster()
        if self._cluster is None:
            self._shape = (job.threads, workers)
            cluster = connect(placement, threads=job.threads, workers=workers)
            self._cluster = self._stack.enter_context(cluster)
        order = {"parcel": sweep.loaded.parcel, "location": sweep.store.location, "run": run_id}
        return Dispatcher(self._cluster, order)

    def _close_cluster(self) -> None:
        self._stack.close()
        self._cluster = None


def _report(run: StoredRun, failures: dict[int, str]) -> str:
    first, *others = sorted(failures)
    start, stop = run.manifest.span(first)
    lines = [f"Part {first} (items {start} to {stop - 1}) failed:", failures[first]]
    if others:
        listed = ", ".join(map(str, others[:10])) + (", ..." if len(others) > 10 else "")
        lines.append(f"{counted(len(others), 'other part')} failed too: {listed}.")
    if untried := run.manifest.parts - len(run.inventory.done) - len(failures):
        lines.append(f"{counted(untried, 'more part')} remain.")
    lines.append(f"Done and kept: {run.coverage}. Resume with: {run.resume_command}")
    return "\n".join(lines)
