"""The Python interface: `run`, `sequence`, `open_run`, and the `Run` that they give."""

import inspect
import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from dominosweep.pipeline.answers import sequence as sequences
from dominosweep.pipeline.answers.status import follow, status_json
from dominosweep.pipeline.contract import Figure, Job
from dominosweep.pipeline.data.frames import html_table
from dominosweep.pipeline.data.params import assignments
from dominosweep.pipeline.errors import BadInput, Unfinished, in_python_words
from dominosweep.pipeline.execution import live
from dominosweep.pipeline.execution.detach import detach_if_asked
from dominosweep.pipeline.execution.placement import Placement, Shard
from dominosweep.pipeline.execution.runner import Runner
from dominosweep.pipeline.jobcode.bundle import refuse_while_importing
from dominosweep.pipeline.runs.locations import Location
from dominosweep.pipeline.runs.stored import StoredRun, open_named
from dominosweep.pipeline.runs.tables import Table
from dominosweep.pipeline.sweeps.figures import figure_text, figures_of, job_of, meanings_of
from dominosweep.pipeline.sweeps.outcome import Outcome
from dominosweep.pipeline.sweeps.settings import with_settings
from dominosweep.pipeline.sweeps.sweep import NEWER_OPTIONS, Sweep, by_grid, grid_name, prepare

if TYPE_CHECKING:
    import pandas as pd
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

    def _repr_html_(self) -> str:
        stored = self._stored
        sweep = " ".join([self.job, *assignments(self.params)])
        state = "Complete" if self.complete else f"Unfinished: {stored.coverage}"
        if source := stored.manifest.source:
            state += f". Its items are {source.coverage}"
        figures = self._exact_figures() if self.complete or self._partial else {}
        meanings = meanings_of(stored, job_of(stored))
        rows = [(name, figure_text(each), meanings.get(name, "")) for name, each in figures.items()]
        return html_table(f"{stored.store.shown}: {sweep}. {state}.", ["figure", "value", ""], rows)

    @property
    def figures(self) -> dict[str, int | float | str | None]:
        """The headline numbers. Counts are exact integers, and shares are floats."""
        figures = self._exact_figures()
        return {k: float(v) if isinstance(v, Fraction) else v for k, v in figures.items()}

    def _exact_figures(self) -> Mapping[str, Figure]:
        stored = self._whole()
        if self._figures is None:
            self._figures = figures_of(stored, job_of(stored))
        return self._figures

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
    shard: str | tuple[int, int] | None = None,
    fresh: bool = False,
    allow_code_change: bool = False,
    progress: bool = True,
    **more_params: Any,
) -> Run | Any:
    """Run or resume a sweep, and return its run; or, for a grid, the list of its points' runs.

    `job` is a job's name, a job file, a config with one sweep, or a `Job`. Its parameters are
    keywords, or go in `params` where their names clash with an option's. The options are those of
    `dominosweep run`; `client` is a Dask client to use, which is left open. A whole-number
    parameter that is given a `range`, or text such as "1..30", makes a grid.

    `add` lists optional columns, and `from_` is a run or file whose rows are the items. There are
    also `part_size`, `part_timeout` and `detach`; a detached run is returned unfinished. For a job
    that has a parameter with one of these five names, the keyword sets that parameter.

    Raises `BadInput` for a request that makes no sense, and `RunFailed` if the work stops.
    """
    sweeps, runner = _set_up(locals())
    with runner:
        is_detached = detach_if_asked(runner, sweeps)
    if is_detached:
        runs = [Run(open_named(sweep.store.location, None), None) for sweep in sweeps]
    else:
        runs = [Run(each.run, each.figures) for each in _execute(sweeps, runner)]
    return runs if sweeps[0].grid.axes else runs[0]


@in_python_words()
def sequence(
    job: Location | Job[Any],
    params: Mapping[str, Any] | None = None,
    *,
    figure: str | Sequence[str] = (),
    **options_and_params: Any,
) -> "pd.DataFrame":
    """Run a grid as `run` does, and return a table with a row for each point.

    Its columns are the parameters that vary, and the figures named by `figure` or else all of them.
    Counts are exact Python integers. It raises rather than leave a point out.
    """
    arguments = inspect.signature(run).bind(job, params, **options_and_params)
    arguments.apply_defaults()
    sweeps, runner = _set_up(arguments.arguments)
    _require("figure", figure, str | Sequence, "a figure's name, or a list of them")
    names = [figure] if isinstance(figure, str) else list(map(str, figure))
    sequences.check_request(sweeps, names)
    if any(sweep.settings.get("detach") for sweep in sweeps):
        raise BadInput("A sequence needs finished runs. Call run with detach=True, then sequence.")
    terms = sequences.Terms.of(sweeps, _execute(sweeps, runner)).choose(names)
    sequences.require_whole(terms)
    return terms.to_pandas()


def _set_up(given: Mapping[str, Any]) -> tuple[list[Sweep], Runner]:
    """The sweeps and the runner that the arguments of `run` ask for."""
    refuse_while_importing()
    _require("job", given["job"], str | os.PathLike | Job, "a job's name, a file or a Job")
    _require("params", given["params"], Mapping | None, "a dict")
    for name in ("out", "results"):
        _require(name, given[name], str | os.PathLike | None, "a folder or a URL")
    for name in ("fresh", "allow_code_change"):
        _require(name, given[name], bool | int | np.bool_ | None, "True or False")
    runner = Runner(
        command=["dominosweep.run"],
        placement=Placement(
            workers=given["workers"],
            scheduler=given["scheduler"],
            profile=given["cluster"],
            client=given["client"],
        ),
        shard=None if given["shard"] is None else Shard.parse(given["shard"]),
        fresh=given["fresh"],
        allow_code_change=given["allow_code_change"],
        progress=given["progress"],
    )
    keywords = dict(given["more_params"])
    if isinstance(keywords.get("from_"), Run):
        keywords["from_"] = keywords["from_"].path
    newer = {name: keywords.pop(name) for name in NEWER_OPTIONS if name in keywords}
    params = {str(k): v for k, v in {**(given["params"] or {}), **keywords}.items()}
    sweeps = prepare(
        given["job"],
        params,
        keep=given["keep"],
        out=given["out"],
        results=given["results"],
        unless_parameters=newer,
    )
    if (count := len(by_grid(sweeps))) > 1:
        raise BadInput(f"{given['job']} has {count} sweeps. Run each, or use the command.")
    return with_settings(sweeps), runner


def _execute(sweeps: list[Sweep], runner: Runner) -> list[Outcome]:
    with runner:
        results = runner.execute_all(sweeps, grid_name(sweeps))
    sequences.raise_failures(sweeps, results)
    return [each for each in results if isinstance(each, Outcome)]


def _require(name: str, value: object, kinds: Any, expected: str) -> None:
    if not isinstance(value, kinds):
        raise BadInput(f"{name} must be {expected}, not {value!r:.60}.")


@in_python_words()
def open_run(run: Location | Run, *, results: Location | None = None, partial: bool = False) -> Run:
    """Open a run by its folder, its URL, or its name under the results folder.

    Raises `Unfinished` if parts are missing or damaged, unless `partial` is true.
    """
    return Run(_stored(run, results).require_whole(partial), None, partial)


@in_python_words()
def status(
    run: Location | Run, *, results: Location | None = None, watch: bool = False
) -> dict[str, Any]:
    """What `dominosweep status RUN --json` prints, with `state` and `seconds_left` among it.

    With `watch`, it first follows the run until that is complete or has stopped.
    """
    if watch:
        follow(lambda: [_stored(run, results)])
    return status_json(_stored(run, results))


@in_python_words()
def stop(run: Location | Run | Sequence[Location | Run], *, results: Location | None = None) -> int:
    """End the work on a run, or on a list of them, and return how many clients that stopped."""
    runs = run if isinstance(run, list | tuple) else [run]
    return live.stop([_stored(each, results).store for each in runs])


def _stored(run: Any, results: Location | None) -> StoredRun:
    run = run.path if isinstance(run, Run) else run
    _require("run", run, str | os.PathLike, "a run's name, folder or URL")
    _require("results", results, str | os.PathLike | None, "a folder or a URL")
    return open_named(run, results)
