"""Whether a sweep may go into its folder, decided before anything is written."""

import contextlib
import os
from dataclasses import replace

from dominosweep.pipeline.data.params import validate
from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.files.storage import DiskStore, Store, is_temporary
from dominosweep.pipeline.runs.folder import FAILURES, take_inventory
from dominosweep.pipeline.runs.manifest import Manifest, differences, read_manifest
from dominosweep.pipeline.runs.stored import StoredRun
from dominosweep.pipeline.sweeps.sweep import Sweep

_CLUTTER = (".DS_Store", "Thumbs.db", "lost+found")


def existing_manifest(store: Store) -> Manifest | None:
    """The manifest of the run in a folder, or None if the folder is free for a new run."""
    if isinstance(store, DiskStore):
        for path in (store.path, *store.path.parents):
            if os.path.lexists(path) and not os.path.isdir(path):  # noqa: PTH112
                raise BadInput(f"Cannot put a run in {store.shown}: {path.name} is not a folder.")
    # Listed first: a client that starts at the same moment writes its manifest before all else.
    others = sorted(n for n in store.entries() if not is_temporary(n) and n not in _CLUTTER)
    manifest = read_manifest(store)
    if manifest is None and others:
        raise BadInput(
            f"{store.shown} is not a run, and holds other files, such as {others[0]!r}. "
            "Choose an empty or new folder for --out."
        )
    return manifest


def admit(sweep: Sweep, *, allow_code_change: bool) -> StoredRun | None:
    """The run that the sweep would continue, or None if it would start one."""
    manifest = existing_manifest(sweep.store)
    if manifest is None:
        return None
    _refuse_differences(sweep, manifest, layout=False)
    run = StoredRun(sweep.store, take_inventory(sweep.store, manifest))
    if run.inventory.complete:
        return run
    _refuse_differences(sweep, manifest, layout=True)
    # With no part done, the code that began the run may be at work in another shard; but if its
    # parts failed, the edit is presumably the cure.
    begun_by_other = (
        not run.inventory.done
        and manifest.provenance.get("code_hash") != sweep.loaded.code_hash
        and not sweep.store.entries(FAILURES)
    )
    if (begun_by_other or made_by_other_code(run, sweep)) and not allow_code_change:
        raise BadInput(
            f"The code of {manifest.job} has changed since {sweep.store.shown} was begun. "
            "Use --fresh to start again, or --allow-code-change if the change alters no row."
        )
    return run


def made_by_other_code(run: StoredRun, sweep: Sweep) -> bool:
    """Whether any finished part came from code other than the sweep's."""
    return bool(set(run.inventory.code_hashes) - {sweep.loaded.code_hash})


def _refuse_differences(sweep: Sweep, stored: Manifest, *, layout: bool) -> None:
    # A parameter that the job has gained since is at its default in the stored run.
    with contextlib.suppress(BadInput):
        stored = replace(stored, params=validate(sweep.job, stored.params).model_dump(mode="json"))
    if found := differences(stored, sweep.manifest, layout=layout):
        raise BadInput(
            f"{sweep.store.shown} holds another run: {'; '.join(found)}. "
            "Choose another --out, or replace it with --fresh."
        )
