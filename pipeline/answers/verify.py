"""Checking a stored run: its files in full, and a sample of its content against the job."""

import io
import math
import random
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dominosweep.pipeline.contract import Row
from dominosweep.pipeline.data.columns import JobRaised, conform, length, to_rows
from dominosweep.pipeline.errors import note
from dominosweep.pipeline.files.storage import FOLDER
from dominosweep.pipeline.runs.folder import ROWS, TALLY, records, rows_file, tally_file
from dominosweep.pipeline.runs.parquet import same_rows
from dominosweep.pipeline.runs.stored import BoundJob, StoredRun
from dominosweep.pipeline.sweeps.compute import FAULTS, Computation, describe_fault

STRAYS = "_strays"
_REFERENCE_ITEMS = 1000
_REFERENCE_SECONDS = 3
_STRETCH = 20


@dataclass
class Findings:
    """What `verify` found wrong, and how much it looked at."""

    damaged: dict[int, str]
    missing: list[int]
    strays: list[str]
    disagreements: list[str] = field(default_factory=list)
    parts_recomputed: int = 0
    items_against_reference: int = 0
    columns_unchecked: list[str] = field(default_factory=list)
    """The columns that no independent method gives."""

    @property
    def ok(self) -> bool:
        """Whether the run is whole and right, as far as it was checked."""
        return not (self.damaged or self.missing or self.strays or self.disagreements)


def verify(run: StoredRun, bound: BoundJob | None, sample: int, seed: int) -> Findings:
    """Check a run that was opened with checksums, recomputing `sample` parts if it has its job."""
    damaged = dict(run.inventory.damaged)
    missing = [part for part in run.inventory.missing() if part not in damaged]
    if "finished" in run.manifest.provenance:
        damaged |= {part: f"{tally_file(part)} is missing" for part in missing}
        missing = []
    findings = Findings(damaged | _unreadable(run), missing, _strays(run))
    if bound is None:
        return findings
    job, computation = bound.job, Computation(bound.job, bound.params, run.manifest.keep)
    findings.columns_unchecked = (
        list(job.unchecked) if job.reference else [c.name for c in job.columns]
    )
    rng, whole = random.Random(seed), [p for p in run.inventory.done if p not in findings.damaged]
    for part in rng.sample(whole, min(sample, len(whole))):
        try:
            if problem := _recompute(run, computation, part):
                # The file is as it was written, so any other part may be as wrong.
                findings.disagreements.append(f"{problem} now. Make the run again with --fresh.")
            findings.parts_recomputed += 1
            if job.reference is not None:
                [record], span = records(run.store, [part]), run.manifest.span(part)
                is_sparse = 0 < record.rows_counted < run.manifest.items_in(part) // _STRETCH
                _compare_with_reference(computation, span, is_sparse, rng, findings)
        except FAULTS as error:
            findings.disagreements.append(f"Part {part}: {describe_fault(job.name, error)}")
    return findings


def _unreadable(run: StoredRun) -> dict[int, str]:
    problems = {}
    for record in records(run.store, run.inventory.done):
        name = rows_file(record.part)
        try:
            with run.store.reading(name) as file:
                count = pq.read_metadata(file).num_rows
        except (pa.ArrowException, OSError):
            problems[record.part] = f"{name} is not readable as Parquet"
            continue
        if count != record.rows_stored:
            problems[record.part] = f"{name} has {count:,} rows, not {record.rows_stored:,}"
    return problems


def _strays(run: StoredRun) -> list[str]:
    """Files that are not parts of the run, but that a reader of the folder would take in."""
    parts = range(run.manifest.parts)
    expected = {*map(rows_file, parts), *map(tally_file, parts)}
    names = (
        f"{folder}/{name}{'/' if size == FOLDER else ''}"
        for folder in (ROWS, TALLY)
        for name, size in run.store.entries(folder).items()
        if not name.startswith(".")
    )
    return sorted(name for name in names if name not in expected)


def set_strays_aside(run: StoredRun, strays: Sequence[str]) -> None:
    """Move stray files out of the tables' folders. They may be someone's only copy."""
    store = run.store
    for name in (name for name in strays if not name.endswith("/")):
        target = f"{STRAYS}/{time.time_ns()}-{name.replace('/', '-')}"
        with store.reading(name) as source, store.writing(target) as copy:
            shutil.copyfileobj(source, copy)
        store.remove([name])


def _recompute(run: StoredRun, computation: Computation, part: int) -> str | None:
    with tempfile.TemporaryFile() as fresh, run.store.reading(rows_file(part)) as stored:
        computed = computation.write(*run.manifest.span(part), fresh)
        [record] = records(run.store, [part])
        if computed.rows_sha256 != record.rows_sha256 and not same_rows(fresh, stored):
            return f"{rows_file(part)} is not what the job computes"
    tallies = [
        computed.tally_file(run.manifest, part, "", ""),
        run.store.read(tally_file(part)) or b"",
    ]
    if not same_rows(*map(io.BytesIO, tallies)):
        return f"{tally_file(part)} is not what the job computes"
    return None


def _compare_with_reference(
    computation: Computation,
    span: tuple[int, int],
    is_sparse: bool,
    rng: random.Random,
    findings: Findings,
) -> None:
    """Hold `compute`, which has just been held to the stored part, to the reference method."""
    job, deadline = computation.job, time.monotonic() + _REFERENCE_SECONDS
    starts = range(span[0], span[1], _STRETCH)
    chosen = rng.sample(starts, min(_REFERENCE_ITEMS // _STRETCH, len(starts)))
    for turn, start in enumerate(chosen):
        if is_sparse and turn % 2 == 0:  # Otherwise hardly any row would be compared.
            start = _near_a_row(computation, start, span)
        expected, stop = [], start
        while stop < min(start + _STRETCH, span[1]) and (
            stop == start or time.monotonic() < deadline
        ):
            if (rows := _reference_rows(computation, stop)) is None:
                note(f"Item {stop} is too large for the reference method of {job.name}.")
                return
            expected += rows
            stop += 1
        actual = [
            row for batch in computation.rows(start, stop, job.columns) for row in to_rows(batch)
        ]
        findings.items_against_reference += stop - start
        for ours, theirs in zip_longest(actual, expected):
            if ours is None or theirs is None or not _same(ours, theirs):
                findings.disagreements.append(
                    f"Among items {start} to {stop - 1}, {job.name} computes {ours}, "
                    f"but its reference method gives {theirs}"
                )
                return
        if time.monotonic() > deadline:
            return


def _near_a_row(computation: Computation, start: int, span: tuple[int, int]) -> int:
    """The start of a stretch that has a row: the next from `start`, or else the span's first."""

    def has_row(first: int, stop: int) -> bool:
        return any(map(length, computation.rows(first, stop, computation.job.columns[:1])))

    for first in (start, span[0]):
        width = _STRETCH
        while first < span[1] and not has_row(first, min(first + width, span[1])):
            first, width = first + width, 4 * width
        if first < span[1]:
            stop = min(first + width, span[1])
            while stop - first > _STRETCH:
                middle = (first + stop) // 2
                first, stop = (first, middle) if has_row(first, middle) else (middle, stop)
            return first
    return start


def _reference_rows(computation: Computation, item: int) -> list[dict[str, Any]] | None:
    job = computation.job
    try:
        if job.reference is None or (given := job.reference(computation.params, item)) is None:
            return None
        rows = list(given)
        batch = {column.name: [row[column.name] for row in rows] for column in job.columns}
    except Exception as error:
        raise JobRaised from error
    return to_rows(conform(batch, job.columns, job.columns))


def _same(ours: Row, theirs: Row) -> bool:
    """Equal, but that two methods may round a float differently, and NaN equals itself."""

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, float):
            return math.isclose(a, b, abs_tol=1e-12) or (math.isnan(a) and math.isnan(b))
        return bool(a == b)

    return all(same(value, theirs[name]) for name, value in ours.items())
