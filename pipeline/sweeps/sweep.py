"""A sweep: a job with checked parameters, a `keep`, and the folder that it goes to."""

import hashlib
import itertools
import json
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from dominosweep.pipeline.contract import Job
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
from dominosweep.pipeline.runs.stored import BoundJob
from dominosweep.pipeline.sweeps.config import Request, read_config

T = TypeVar("T")

MAX_PARTS = 1_000_000
MAX_ITEMS = 1 << 62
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
) -> list[Sweep]:
    """The sweeps that a job or config stands for. All are checked, and nothing is written."""
    if isinstance(what, Job):
        requests, value = [Request(what.name)], what
    else:
        text = os.fspath(what)
        is_config = text == "-" or text.lower().endswith((".toml", ".toml.txt"))
        requests, value = read_config(text) if is_config else [Request(text)], None
    if out is not None and len(requests) > 1:
        raise BadInput(f"--out names one run, but {what} has {len(requests)}. Use --results.")
    sweeps: dict[str, Sweep] = {}
    for request in requests:
        loaded = loading.load(value or request.job)
        given = with_paths_from(request.folder, loaded.job, request.params)
        grid = Grid.parse(loaded.job, given, overrides)
        kept = Keep.parse(request.keep if keep is None else keep, loaded.job.columns)
        if request.name is not None and not (is_name(request.name) and request.name.isprintable()):
            raise BadInput(f"{what}: name {request.name!r} is not a folder's name. Use --out.")
        if out is not None and grid.axes:
            raise BadInput(f"--out names one run, but {grid.axes[0]} gives many. Use --results.")
        for point in grid.points():
            try:
                params = validate(loaded.job, {**grid.fixed, **point})
                inputs = tuple(input_files(params))
                manifest = _manifest(loaded, params, kept, inputs)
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
            sweep = Sweep(loaded.job, params, manifest, loaded, store, inputs, grid)
            if sweeps.setdefault(store.location, sweep).manifest != manifest:
                raise BadInput(f"{what}: two different sweeps would go to {store.shown}.")
    return list(sweeps.values())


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
    loaded: LoadedJob, params: BaseModel, keep: Keep, inputs: tuple[InputFile, ...]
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
        inputs={each.name: each.sha256 for each in inputs},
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
    if job.label is not None:
        label = _ask(job, "label", job.label, params, str)
    else:
        label = "_".join(f"{k}_{v}" for k, v in manifest.params.items() if v is not None)
    name = re.sub(r"[^a-z0-9_]+", "_", label.lower())[:60]
    # Text values could run together, or differ only in what was just dropped.
    texts = [value for value in manifest.params.values() if isinstance(value, str)]
    if name != label or (job.label is None and not all(map(str.isalpha, texts))):
        name += f"_{_short_hash(manifest.params)}"
    keeps = {ALL_ROWS: "", NO_ROWS: "_keep_false"}
    suffix = keeps.get(manifest.keep, f"_keep_{_short_hash(manifest.keep.text)}")
    return f"{job.name}_{name}".removesuffix("_") + suffix


def _short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
