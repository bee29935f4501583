"""A sweep: a job with checked parameters, a `keep`, and the folder that it goes to."""

import hashlib
import json
import operator
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from dominosweep.pipeline.contract import Job
from dominosweep.pipeline.data.keep import ALL_ROWS, NO_ROWS, Keep
from dominosweep.pipeline.data.params import input_files, validate, with_paths_from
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
        params = validate(loaded.job, given | dict(overrides))
        inputs = tuple(input_files(params))
        kept = Keep.parse(request.keep if keep is None else keep, loaded.job.columns)
        manifest = _manifest(loaded, params, kept, inputs)
        if request.name is not None and not (is_name(request.name) and request.name.isprintable()):
            raise BadInput(f"{what}: name {request.name!r} is not a folder's name. Use --out.")
        if out is not None:
            store = locate(out, results)
        else:
            name = request.name or default_name(loaded.job, params, manifest)
            store = results_store(results).child(name)
        earlier = sweeps.setdefault(
            store.location, Sweep(loaded.job, params, manifest, loaded, store, inputs)
        )
        if earlier.manifest != manifest:
            raise BadInput(f"{what}: two different sweeps would go to {store.shown}.")
    return list(sweeps.values())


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
