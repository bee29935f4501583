"""The Python interface: `run`, `open_run`, and the `Run` that both return."""

import os
from collections.abc import Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from dominosweep.pipeline.contract import Figure, Job
from dominosweep.pipeline.errors import BadInput, Unfinished, in_python_words
from dominosweep.pipeline.execution.placement import Placement, Shard
from dominosweep.pipeline.execution.runner import Runner
from dominosweep.pipeline.jobcode.bundle import refuse_while_importing
from dominosweep.pipeline.runs.locations import Location
from dominosweep.pipeline.runs.stored import StoredRun, open_named
from dominosweep.pipeline.runs.tables import Table
from dominosweep.pipeline.sweeps.figures import figures_of, job_of
from dominosweep.pipeline.sweeps.sweep import prepare

if TYPE_CHECKING:
    from distributed import Client


class Run:
    """A stored run, as it was when it was opened. Get one from `run` or `open_run`."""

    def __init__(
        self, stored: StoredRun, figures: Mapping[str, Figure] | None, partial: bool = False
    ) -> None:
        self._stored, self._figures, self._partial = stored, figures, partial
        self.name: str = stored.store.name
        self.path: str = stored.store.location
        self.job: str = stored.manifest.job
        self.params: dict[str, Any] = dict(stored.manifest.params)
        self.keep: str = stored.manifest.keep.text
        self.complete: bool = stored.inventory.complete
        self.parts: int = stored.manifest.parts
        self.parts_done: int = len(stored.inventory.done)

    def __repr__(self) -> str:
        return f"<Run {self._stored.store.shown}: {self.parts_done} of {self.parts} parts>"

    @property
    def figures(self) -> dict[str, int | float | str | None]:
        """The headline numbers. Counts are exact integers, and shares are floats."""
        stored = self._whole()
        if self._figures is None:
            self._figures = figures_of(stored, job_of(stored))
        return {k: float(v) if isinstance(v, Fraction) else v for k, v in self._figures.items()}

    @property
    def rows(self) -> Table:
        """The rows that passed `keep`, in the order of their items."""
        return Table(self._whole(), tally=False)

    @property
    def tally(self) -> Table:
        """One row for each group, over all parts and whatever `keep` was."""
        return Table(self._whole(), tally=True)

    def _whole(self) -> StoredRun:
        if not (self.complete or self._partial):
            raise Unfinished(f"{self!r} is unfinished. Use open_run(..., partial=True).")
        return self._stored


@in_python_words()
def run(
    job: Location | Job[Any],
    params: Mapping[str, Any] | None = None,
    *,
    keep: bool | str | None = None,
    out: Location | None = None,
    results: Location | None = None,
    workers: int | None = None,
    scheduler: Location | None = None,
    cluster: Location | None = None,
    client: "Client | None" = None,
    shard: str | None = None,
    fresh: bool = False,
    allow_code_change: bool = False,
    progress: bool = True,
    **more_params: Any,
) -> Run:
    """Run or resume one sweep, and return its run.

    `job` is a job's name, a job file, a config with one sweep, or a `Job`. Its parameters are
    keywords, or go in `params` where their names clash with an option's. The options are those of
    `dominosweep run`; `client` is a Dask client to use, which is left open.

    Raises `BadInput` for a request that makes no sense, and `RunFailed` if the work stops.
    """
    refuse_while_importing()
    placement = Placement(
        workers=workers,
        scheduler=None if scheduler is None else os.fspath(scheduler),
        profile=None if cluster is None else os.fspath(cluster),
        client=client,
    )
    sweeps = prepare(job, {**(params or {}), **more_params}, keep=keep, out=out, results=results)
    if len(sweeps) > 1:
        raise BadInput(f"{job} has {len(sweeps)} sweeps. Run each, or use the dominosweep command.")
    with Runner(
        command=["dominosweep.run"],
        placement=placement,
        shard=None if shard is None else Shard.parse(shard),
        fresh=fresh,
        allow_code_change=allow_code_change,
        progress=progress,
    ) as runner:
        outcome = runner.execute(sweeps[0])
    return Run(outcome.run, outcome.figures)


@in_python_words()
def open_run(run: Location, *, results: Location | None = None, partial: bool = False) -> Run:
    """Open a run by its folder, its URL, or its name under the results folder.

    Raises `Unfinished` if parts are missing or damaged, unless `partial` is true.
    """
    return Run(open_named(run, results).require_whole(partial), None, partial)
