"""Joining copies of one run that were made in different places."""

import io
import shutil
from collections.abc import Sequence

from dominosweep.pipeline.errors import BadInput, RunFailed, note
from dominosweep.pipeline.files.storage import Store
from dominosweep.pipeline.runs.folder import records, rows_file, take_inventory, tally_file
from dominosweep.pipeline.runs.history import history_files
from dominosweep.pipeline.runs.manifest import MANIFEST, differences
from dominosweep.pipeline.runs.parquet import same_rows
from dominosweep.pipeline.runs.stored import StoredRun, open_at
from dominosweep.pipeline.sweeps.admission import existing_manifest


def merge(sources: Sequence[StoredRun], out: Store, *, allow_code_change: bool) -> StoredRun:
    """Copy into `out` each part that it lacks. All is checked before anything is written."""
    existing_manifest(out)
    target = open_at(out, checksums=True)
    copies = [*([target] if target else []), *sources]
    for copy in copies:
        _refuse_other_run(copies[0], copy)
    for copy in {copy.store.location: copy for copy in copies}.values():
        for problem in copy.inventory.damaged.values():
            note(f"Passing over a damaged part: {copy.store.shown}/{problem}.")
    holders: dict[int, StoredRun] = {}
    for copy in copies:
        for part in copy.inventory.done:
            if holders.setdefault(part, copy) is not copy:
                _refuse_conflict(holders[part], copy, part)
    hashes = [set(copy.inventory.code_hashes) for copy in copies if copy.inventory.done]
    if hashes and set.union(*hashes) not in hashes and not allow_code_change:
        raise BadInput(
            "These copies were made with different job code. "
            "Use --allow-code-change if the difference alters no row."
        )
    manifest = max(copies, key=lambda copy: "figures" in copy.manifest.provenance).manifest
    out.create(MANIFEST, manifest.to_bytes())
    for part, holder in sorted(holders.items()):
        if holder is not target:
            _copy(holder.store, out, [rows_file(part), tally_file(part)])
    for source in sources:
        _copy(source.store, out, sorted({*history_files(source.store)} - {*history_files(out)}))
    return StoredRun(out, take_inventory(out, manifest))


def _refuse_other_run(first: StoredRun, other: StoredRun) -> None:
    if other.manifest.id != first.manifest.id:
        found = differences(other.manifest, first.manifest, layout=True) or [
            "its part size differs"
        ]
        raise BadInput(
            f"{other.store.shown} is not a copy of {first.store.shown}: {'; '.join(found)}."
        )


def _refuse_conflict(first: StoredRun, other: StoredRun, part: int) -> None:
    """Other code or another Parquet library may write other bytes, so it is content that counts."""
    [ours], [theirs] = (records(run.store, [part]) for run in (first, other))
    tallies = [run.store.read(tally_file(part)) or b"" for run in (first, other)]
    same = tallies[0] == tallies[1] or same_rows(*map(io.BytesIO, tallies))
    if same and ours.rows_sha256 != theirs.rows_sha256:
        with first.store.reading(rows_file(part)) as a, other.store.reading(rows_file(part)) as b:
            same = same_rows(a, b)
    if not same:
        raise RunFailed(
            f"Part {part} of {first.store.shown} conflicts with that of {other.store.shown}, so "
            "nothing was merged. Find the wrong one with: dominosweep verify RUN --sample N"
        )


def _copy(source: Store, target: Store, names: Sequence[str]) -> None:
    for name in names:
        with source.reading(name) as original, target.writing(name) as copy:
            shutil.copyfileobj(original, copy)
