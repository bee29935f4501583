"""Taking sweeps from their folders' present state to finished runs."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from dominosweep.pipeline.data.params import input_files
from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, note
from dominosweep.pipeline.execution.heartbeat import Heartbeat, Stopped
from dominosweep.pipeline.execution.ledger import Ledger, failure_report, task_spec
from dominosweep.pipeline.execution.messages import Kind, SchedulerLost, SpotCheck
from dominosweep.pipeline.execution.placement import Placement, Shard
from dominosweep.pipeline.execution.shared_cluster import SharedCluster
from dominosweep.pipeline.files.progress import Meter, showing
from dominosweep.pipeline.files.storage import StorageError
from dominosweep.pipeline.jobcode.loading import LoadedJob
from dominosweep.pipeline.runs import history
from dominosweep.pipeline.runs.activity import Activity
from dominosweep.pipeline.runs.folder import Inventory, replace_run
from dominosweep.pipeline.runs.manifest import MANIFEST, Replaced
from dominosweep.pipeline.runs.stored import BoundJob, StoredRun
from dominosweep.pipeline.sweeps import admission, memory, spot_check
from dominosweep.pipeline.sweeps.growth import Growth
from dominosweep.pipeline.sweeps.outcome import Outcome, conclude
from dominosweep.pipeline.sweeps.sweep import Sweep
from dominosweep.pipeline.wording import counted

if TYPE_CHECKING:
    from dominosweep.pipeline.execution.dispatch import Dispatcher


@dataclass(kw_only=True)
class Runner:
    """Runs sweeps. A cluster is started when first needed, and then shared."""

    command: Sequence[str]
    placement: Placement = field(default_factory=Placement)
    shard: Shard | None = None
    fresh: bool = False
    allow_code_change: bool = False
    progress: bool = True
    on_start: Callable[[], None] = lambda: None
    """Called when the workers are ready, just before the first part."""
    detached: Activity | None = None
    """Who this client is, if another process has started it."""

    _growth: Growth = field(default_factory=Growth)
    _has_started: bool = False

    def __post_init__(self) -> None:
        self._cluster = SharedCluster(self.placement)

    def __enter__(self) -> Self:
        if self.fresh and self.shard is not None:
            raise BadInput("--fresh with --shard would delete the other shards' work.")
        return self

    def __exit__(self, *error: object) -> None:
        self._cluster.close()

    def check(self, sweep: Sweep) -> StoredRun | None:
        """Refuse a sweep that its folder cannot take; else give the run it would continue."""
        if self.fresh:
            admission.existing_manifest(sweep.store)
            return None
        run = admission.admit(sweep, allow_code_change=self.allow_code_change)
        size = sweep.manifest.part_size
        is_open = run is not None and not run.inventory.complete
        if run and is_open and "part_size" in sweep.settings and run.manifest.part_size != size:
            raise BadInput(
                f"{sweep.store.shown} was begun with parts of {run.manifest.part_size:,} items, "
                f"not {size:,}. Leave out --part-size, or start again with --fresh."
            )
        return run

    def activity(self, sweep: Sweep) -> Activity:
        """The record by which a run's folder will know this client."""
        client, timeout = Activity.of_this_process(), sweep.settings.get("part_timeout")
        if self.detached is not None:
            client.client, client.log = self.detached.client, self.detached.log
        client.options = self.placement.options
        client.options += ["--part-timeout", f"{timeout:g}"] if timeout else []
        client.options += ["--detach"] if self.detached or sweep.settings.get("detach") else []
        return client

    def begin_without_workers(self, sweeps: Sequence[Sweep]) -> None:
        """Give each sweep its run, for a client that will start later."""
        for sweep in sweeps:
            if self.check(sweep) is None:
                self._begin(sweep, history.circumstances(self.command, sweep.loaded.code_hash), 0)

    def execute(self, sweep: Sweep) -> Outcome:
        """Compute whatever is missing from one run."""
        [result] = self.execute_all([sweep], sweep.store.name)
        if isinstance(result, SweepError):
            raise result
        return result

    def execute_all(self, sweeps: Sequence[Sweep], name: str) -> list[Outcome | SweepError]:
        """Compute whatever is missing from runs of one job, with one queue and one meter.

        All are checked before any starts. A run that fails has its error in place of an outcome.
        """
        runs = [self.check(sweep) for sweep in sweeps]
        # Shards count the parts of all the runs in a row, so that runs of one part spread too.
        firsts = itertools.accumulate((sweep.manifest.parts for sweep in sweeps), initial=0)
        unfinished = [
            (sweep, run, first)
            for sweep, run, first in zip(sweeps, runs, firsts, strict=False)
            if run is None or not run.inventory.complete
        ]
        made = iter(self._complete(unfinished, name) if unfinished else ())
        if self.progress and not unfinished and len(sweeps) > 1:
            note(f"All {len(sweeps):,} runs are already finished.")
        results: list[Outcome | SweepError] = []
        for sweep, before in zip(sweeps, runs, strict=True):
            run = before if before is not None and before.inventory.complete else next(made)
            if isinstance(run, SweepError):
                results.append(run)
                continue
            is_old = run is before and run.inventory.complete
            is_other = is_old and admission.note_if_other_code(run, sweep.loaded)
            if is_old and not is_other and self.progress and len(sweeps) == 1:
                note(f"{sweep.store.shown} is already finished.")
            try:
                results.append(conclude(run, run.bind(sweep.job), recompute=True))
            except RunFailed as error:
                results.append(error)
        return results

    def repair(self, loaded: LoadedJob, run: StoredRun, parts: list[int]) -> None:
        """Compute some parts of a run again, whatever state they are in."""
        if not self.allow_code_change:
            admission.refuse_other_code(run, loaded)
        bound = BoundJob.of(loaded.job, run.manifest)
        inputs = tuple(input_files(bound.params))
        admission.refuse_other_inputs(run, inputs)
        sweep = Sweep(loaded.job, bound.params, run.manifest, loaded, run.store, inputs)
        facts = history.circumstances(self.command, loaded.code_hash)
        ledger = Ledger(sweep, run, parts, facts, Meter(run.store.name, sweep.job.unit, 0, 0, 0))
        self._compute([ledger], self._cluster.connect(sweep, len(parts)))
        work = ledger.work
        if work.error or work.failures:
            raise work.error or RunFailed(failure_report(run, work.failures))

    def _complete(
        self, unfinished: Sequence[tuple[Sweep, StoredRun | None, int]], name: str
    ) -> list[StoredRun | SweepError]:
        for sweep, _, _ in unfinished if self.placement.is_local else ():
            memory.refuse_if_too_large(sweep)
        first, shard = unfinished[0][0], self.shard or Shard()
        facts = history.circumstances(self.command, first.loaded.code_hash)
        meter, ledgers = Meter(name, first.job.unit, 0, 0, 0), []
        most = sum(s.manifest.parts - (len(r.inventory.done) if r else 0) for s, r, _ in unfinished)
        try:
            # Every run gets its folder at once, so that a grid that is stopped looks unfinished.
            for sweep, found, offset in unfinished:
                run, created = (found, False) if found else self._begin(sweep, facts, most)
                if damaged := run.inventory.damaged:
                    count, problem = counted(len(damaged), "damaged part"), damaged[min(damaged)]
                    note(f"{count} will be computed again: {problem}.")
                parts = [part for part in run.inventory.missing() if offset + part in shard]
                ledgers.append(Ledger(sweep, run, parts, facts, meter, created))
            if busy := [ledger for ledger in ledgers if ledger.parts]:
                with self._heartbeat(busy):
                    self._compute(busy, self._cluster.connect(first, most))
        except Stopped as error:
            self._advise_resuming(error, ledgers)
            raise
        except SweepError as error:
            self._withdraw(ledgers, [error] * len(ledgers))
            if not ledgers:
                first.store.remove_created_folders()
            elif isinstance(error, RunFailed) and any(ledger.parts_done for ledger in ledgers):
                self._advise_resuming(error, ledgers)
            raise
        results: list[StoredRun | SweepError] = []
        for ledger in ledgers:
            try:
                if (fault := ledger.work.error) is not None:
                    if isinstance(fault, StorageError) and ledger.parts_done:
                        self._advise_resuming(fault, [ledger])
                    raise fault
                results.append(ledger.result(allow_code_change=self.allow_code_change))
            except SweepError as error:
                results.append(error)
        self._withdraw(ledgers, results)
        return results

    @contextlib.contextmanager
    def _heartbeat(self, ledgers: Sequence[Ledger]) -> Iterator[None]:
        client, is_shard = self.activity(ledgers[0].sweep), self.shard is not None
        heartbeat = Heartbeat(ledgers, client, self._cluster.workers, is_shard=is_shard)
        with heartbeat, self._cluster.ticking(heartbeat.raise_if_stopped):
            try:
                yield
            except Stopped:
                self._cluster.close()  # `stop` returns when the heartbeat ends.
                raise

    def _begin(self, sweep: Sweep, facts: dict[str, Any], parts: int) -> tuple[StoredRun, bool]:
        """Write the manifest, and say whether the folder had no run before.

        Workers for so many parts are awaited first, unless that is 0.
        """
        store, provenance = sweep.store, facts | sweep.loaded.provenance
        if parts and self.placement.profile is None:
            # A batch queue can take hours, so only there is the folder tried before the workers.
            self._cluster.connect(sweep, parts).wait_for_a_worker()
        while True:
            if not self.fresh and (grown := self._growth.begin(sweep, provenance)):
                return grown, False
            manifest = sweep.manifest.started(provenance)
            if store.create(MANIFEST, manifest.to_bytes()):
                return StoredRun(store, Inventory(manifest)), True
            if run := self.check(sweep):  # Another client was a moment quicker.
                return run, False
            if self.fresh and (old := admission.existing_manifest(store)):
                if parts:  # Nothing is deleted until there are workers fit to make it again.
                    self._cluster.connect(sweep, parts).check_workers(task_spec(sweep, old))
                manifest = sweep.manifest.started(provenance, replaces=True)
                replace_run(store, old, manifest)
                return StoredRun(store, Inventory(manifest)), False

    def _withdraw(self, ledgers: Sequence[Ledger], results: Sequence[object]) -> None:
        """If nothing came of any run, remove the folders that this command made."""
        if self.detached is not None and self._has_started:
            return  # Only the log in the folder says what went wrong.
        with contextlib.suppress(StorageError):
            if (
                self.shard is None
                and ledgers
                and all(
                    isinstance(result, SweepError) and ledger.is_disposable(result)
                    for ledger, result in zip(ledgers, results, strict=True)
                )
            ):
                self._cluster.close()
                for ledger in reversed(ledgers):
                    ledger.withdraw()

    def _compute(self, ledgers: Sequence[Ledger], dispatcher: "Dispatcher") -> None:
        ledgers[0].sweep.loaded.remember()
        works, meter = [ledger.work for ledger in ledgers], ledgers[0].meter
        for ledger in ledgers:
            ledger.disk.before_starting()
            manifest = ledger.run.manifest
            total = len(ledger.parts) if self.shard else manifest.parts
            meter.parts += total
            meter.parts_done += total - len(ledger.parts)
            meter.items_left += sum(map(manifest.items_in, ledger.parts))
        try:
            dispatcher.check_workers(works[0].spec)
        except RunFailed:
            ledgers[0].confirm()  # The fault may not be the worker's.
            raise
        for ledger in ledgers:
            if ledger.run.inventory.done:
                ledger.work.error = self._spot_check(ledger, dispatcher)
        if all(work.error for work in works):
            return
        self._has_started = True
        self.on_start()
        meter.restart()
        with contextlib.ExitStack() as stack:
            for ledger in ledgers:
                stack.callback(ledger.close)
            refresh = stack.enter_context(showing(meter, self.progress))
            stack.enter_context(self._cluster.ticking(refresh))
            dispatcher.run(works)

    def _spot_check(self, ledger: Ledger, dispatcher: "Dispatcher") -> SweepError | None:
        """Why nothing may be added to the run, if a worker does not reproduce a finished part."""
        store, (*_, part) = ledger.run.store, ledger.run.inventory.fullest
        request = SpotCheck(
            part=part, floats=not self.allow_code_change, seconds=spot_check.BUDGET_SECONDS
        )
        kind, detail, _ = dispatcher.ask(ledger.work, request)
        ledger.confirm()
        if kind == Kind.DIFFERS:
            return BadInput(spot_check.refusal(store, part, detail))
        if kind != Kind.DONE:
            return RunFailed(
                f"Nothing was added to {store.shown}: its finished part {part} was computed again "
                f"as a check, and failed:\n{detail or 'Its worker shut down.'}"
            )
        if detail:
            note(detail)
        return None

    def _advise_resuming(self, error: SweepError, ledgers: Sequence[Ledger]) -> None:
        run, advice = ledgers[0].run, "Finished parts are kept."
        if len(ledgers) > 1:
            advice += " Resume with the same command."
        elif isinstance(error, SchedulerLost) and self.placement.scheduler is not None:
            advice += f" Add --scheduler for a new one. Resume with: {run.resume_with([])}"
        else:
            advice += f" Resume with: {run.resume_command}"
        if not isinstance(error, Replaced):
            error.args = (f"{error}\n{advice}",)
