"""A sweep: a job with checked parameters, a `keep`, and the folder that it goes to."""

import hashlib
import itertools
import json
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, TypeVar

from pydantic import BaseModel

from dominosweep.pipeline.contract import Job, needs_input
from dominosweep.pipeline.data.keep import ALL_ROWS, NO_ROWS, Keep
from dominosweep.pipeline.data.params import input_files, validate, with_paths_from
from dominosweep.pipeline.data.ranges import Grid, point_text
from dominosweep.pipeline.errors import BadInput, SweepError
from dominosweep.pipeline.files.inputs import InputFile
from dominosweep.pipeline.files.storage import Store
from dominosweep.pipeline.jobcode import loading
from dominosweep.pipeline.jobcode.loading import LoadedJob
from dominosweep.pipeline.runs.locations import Location, is_name, locate, results_store
from dominosweep.pipeline.runs.manifest import Manifest
from dominosweep.pipeline.runs.source import Source
from dominosweep.pipeline.runs.stored import BoundJob
from dominosweep.pipeline.sweeps import input_rows
from dominosweep.pipeline.sweeps.config import Request, read_config

T = TypeVar("T")

MAX_PARTS = 1_000_000
MAX_ITEMS = 1 << 62
NEWER_OPTIONS = ("add", "from_", "part_size", "part_timeout", "detach")
"""Keywords of `dominosweep.run` that give way to a job's parameter of the same name."""

_DEFAULT_PARTS = 64
_LARGEST_DEFAULT_PART = 1 << 22


@dataclass(frozen=True)
class Sweep(BoundJob):
    """All that is needed to start or resume a run."""

    loaded: LoadedJob
    store: Store
    inputs: tuple[InputFile, ...] = ()
    grid: Grid = field(default_factory=lambda: Grid({}, ()))
    """The grid that it is a point of. Without a range among the parameters, it has no axes."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """How to run it: `part_size`, `part_timeout` and `detach`, where they were given."""

    @property
    def point(self) -> dict[str, int]:
        """Its place in the grid."""
        return {name: getattr(self.params, name) for name in self.grid.names}


def prepare(
    what: Location | Job[Any],
    overrides: Mapping[str, Any],
    *,
    keep: str | bool | None = None,
    out: Location | None = None,
    results: Location | None = None,
    add: str | Iterable[str] | None = None,
    from_: Location | None = None,
    unless_parameters: Mapping[str, Any] | None = None,
) -> list[Sweep]:
    """The sweeps that a job or config stands for. All are checked, and nothing is written.

    `unless_parameters` holds values of `NEWER_OPTIONS`, each for the job's parameter if it has one.
    """
    if isinstance(what, Job):
        requests, value = [Request(what.name)], what
    else:
        text = os.fspath(what)
        is_config = text == "-" or text.lower().endswith((".toml", ".toml.txt"))
        requests, value = read_config(text) if is_config else [Request(text)], None
    if out is not None and len(requests) > 1:
        raise BadInput(f"--out names one run, but {what} has {len(requests)}. Use --results.")
    sweeps: list[Sweep] = []
    by_folder: dict[str, Sweep] = {}
    for request in requests:
        loaded = loading.load(value or request.job)
        options = dict(unless_parameters or {})
        own = {k: options.pop(k) for k in list(options) if k in loaded.job.params.model_fields}
        try:
            source = _source(loaded.job, request, options.pop("from_", from_), results)
        except SweepError:
            if from_ is None and loaded.job.from_input is not None:
                _refuse_own_sweep(request, requests, sweeps)
            raise
        added = _added(request.add, options.pop("add", add))
        loaded = loaded.adapted(added, source)
        added = [column.name for column in loaded.job.columns if column.name in added]
        given = with_paths_from(request.folder, loaded.job, request.params)
        carried = input_rows.carried_params(source, loaded.job.params)
        grid = Grid.parse(loaded.job, carried, given, overrides, own)
        kept = Keep.parse(
            request.keep if keep is None else keep, loaded.job.columns, loaded.job.optional
        )
        if request.name is not None and not (is_name(request.name) and request.name.isprintable()):
            raise BadInput(f"{what}: name {request.name!r} is not a folder's name. Use --out.")
        if out is not None and grid.axes:
            raise BadInput(f"--out names one run, but {grid.axes[0]} gives many. Use --results.")
        for point in grid.points():
            try:
                params = validate(loaded.job, {**grid.fixed, **point})
                inputs = tuple(input_files(params))
                manifest = _manifest(loaded, params, kept, inputs, source)
                manifest = replace(manifest, added=tuple(added))
            except BadInput as error:
                is_named = all(point_text({k: v}) in str(error) for k, v in point.items())
                raise error if is_named else BadInput(f"At {point_text(point)}: {error}") from None
            if out is not None:
                store = locate(out, results)
            elif request.name is not None:
                place = (f"{k}_{v}".replace("-", "minus_") for k, v in point.items())
                store = results_store(results).child("_".join([request.name, *place]))
            else:
                store = results_store(results).child(default_name(loaded.job, params, manifest))
            if source is not None:
                input_rows.refuse_conflicts(source, manifest.params, store)
            settings = request.settings | options
            sweep = Sweep(loaded.job, params, manifest, loaded, store, inputs, grid, settings)
            earlier = by_folder.setdefault(store.location, sweep)
            if earlier.manifest != manifest:
                raise BadInput(f"{what}: two different sweeps would go to {store.shown}.")
            if earlier is not sweep and earlier.grid is grid:
                raise BadInput(
                    f"{loaded.job.name} turns {point_text(point)} into "
                    f"{point_text(sweep.point)}, as it does another point. Narrow the range."
                )
            if earlier is sweep or grid.axes:  # Grids may overlap, and each keeps all its points.
                sweeps.append(sweep)
    return sweeps


def _source(job: Job[Any], request: Request, given: Any, results: Location | None) -> Source | None:
    if given is None and request.source is None:
        if job.size is needs_input:
            raise BadInput(f"{job.name} works on the rows of a run or a file. Name one with --from")
        return None
    if job.from_input is None:
        raise BadInput(
            f"{job.name} has a space of its own, and takes no --from. "
            "That is for shapes, and for jobs made with row_job or extend."
        )
    if given is None:
        return input_rows.open_source(request.source or "", results, request.folder)
    if not isinstance(given, str | os.PathLike):
        raise BadInput(f"--from takes a run, or the name of a file, not {given!r:.60}.")
    return input_rows.open_source(given, results)


def _refuse_own_sweep(request: Request, requests: list[Request], earlier: list[Sweep]) -> None:
    """Explain an input that cannot be read because the same config has yet to make it."""
    names = {each.name for each in requests if each is not request}
    if request.source and PurePath(request.source).name in names | {s.store.name for s in earlier}:
        raise BadInput(
            f"from = {request.source!r} is a sweep of the same config, and an input must be "
            "finished before any sweep starts. Put the later stage in a config of its own."
        )


def _added(in_config: Any, given: Any) -> list[str]:
    """The names in a list, or in text that has commas between them."""
    value = in_config if given is None else given
    texts = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise BadInput(f"--add takes the names of columns, not {value!r:.60}.")
    return [name for text in texts for name in text.replace(",", " ").split()]


def by_grid(sweeps: Iterable[Sweep]) -> list[list[Sweep]]:
    """The sweeps of each grid in turn. A sweep with no range is a grid by itself."""
    return [list(points) for _, points in itertools.groupby(sweeps, lambda sweep: sweep.grid)]


def grid_name(sweeps: list[Sweep]) -> str:
    """What to call the sweeps of one grid in a message."""
    first = sweeps[0]
    return (
        " ".join([first.job.name, *map(str, first.grid.axes)])
        if first.grid.axes
        else first.store.name
    )


def _manifest(
    loaded: LoadedJob,
    params: BaseModel,
    keep: Keep,
    inputs: tuple[InputFile, ...],
    source: Source | None,
) -> Manifest:
    job, stored = loaded.job, params.model_dump(mode="json")
    # Workers get their parameters from the manifest.
    if validate(job, stored) != params:
        raise BadInput(f"The parameters of {job.name} change when they are stored as JSON.")
    items = _ask(job, "size", job.size, params, operator.index)
    if not 1 <= items <= MAX_ITEMS:
        size = items if items < 1 else f"over 2^{items.bit_length() - 1}"
        raise BadInput(f"These parameters give {size} items; a run has from 1 to 2^62.")
    if job.part_size is None:
        part_size = min(-(-items // _DEFAULT_PARTS), _LARGEST_DEFAULT_PART)
    else:
        part_size = _ask(job, "part_size", job.part_size, params, operator.index)
    return Manifest(
        job=job.name,
        params=stored,
        keep=keep,
        inputs={each.name: each.sha256 for each in inputs}
        | ({"from": source.sha256} if source else {}),
        source=source,
        code=loaded.code,
        columns=tuple(job.columns),
        tally=job.tally,
        items=items,
        part_size=max(part_size, -(-items // MAX_PARTS)),
    )


def _ask(
    job: Job[Any],
    name: str,
    function: Callable[[Any], Any],
    params: BaseModel,
    kind: Callable[[Any], T],
) -> T:
    try:
        return kind(function(params))
    except SweepError:
        raise
    except Exception as error:
        raise BadInput(
            f"The {name} of {job.name} failed: {type(error).__name__}: {error}"
        ) from error


def default_name(job: Job[Any], params: BaseModel, manifest: Manifest) -> str:
    """A name that tells sweeps apart, and is a SQL identifier without quotes."""
    source = manifest.source
    own = {k: v for k, v in manifest.params.items() if not (source and k in source.params)}
    if job.label is not None:
        label = _ask(job, "label", job.label, params, str)
    else:
        label = "_".join(f"{k}_{v}" for k, v in own.items() if v is not None)
    name = re.sub(r"[^a-z0-9_]+", "_", label.lower())[:60]
    # Text values could run together, or differ only in what was just dropped.
    texts = [value for value in own.values() if isinstance(value, str)]
    if name != label or (job.label is None and not all(map(str.isalpha, texts))):
        name += f"_{_short_hash(manifest.params)}"
    words = [job.name, name]
    if source is not None:
        path = PurePath(source.location)
        stem = path.name if source.kind == "run" else path.stem
        plain = re.sub(r"[^a-z0-9_]+", "_", stem.lower())[:80]
        words += ["from", plain, "" if plain == stem else _short_hash(stem)]
    words += ["add", *manifest.added] if manifest.added else []
    keeps = {ALL_ROWS: "", NO_ROWS: "_keep_false"}
    suffix = keeps.get(manifest.keep, f"_keep_{_short_hash(manifest.keep.text)}")
    return "_".join(filter(None, words)).removesuffix("_" if name else "") + suffix


def _short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
