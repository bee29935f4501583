"""What runs on a worker. Rows go from here to storage, and only a few words go back."""

import platform
import threading
import traceback
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from distributed import get_worker
from distributed.core import Status

from dominosweep.pipeline.data.columns import WrongColumns
from dominosweep.pipeline.data.params import validate
from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, cause
from dominosweep.pipeline.files.storage import StorageError, Store
from dominosweep.pipeline.jobcode import loading
from dominosweep.pipeline.runs.folder import rows_file, tally_file
from dominosweep.pipeline.runs.locations import open_store
from dominosweep.pipeline.runs.manifest import Manifest, read_manifest
from dominosweep.pipeline.sweeps.compute import FAULTS, Computation, Stopped, describe_fault

Order = dict[str, Any]
"""Plain data: the job's `parcel`, and the `location` and `run` id of the folder."""

Reply = tuple[str, str]
"""A kind, and its detail. The kinds are handled in `dispatch`."""

_unpacking = threading.Lock()


def perform(order: Order, part: int | None) -> Reply:
    """Compute and store a part or, for None, only check that this worker could."""
    try:
        with _unpacking:
            job = loading.unpack(order["parcel"])
        store, manifest = _open(order)
    except SweepError as error:
        return "unfit", str(error)
    except Exception as error:
        return "unfit", f"it cannot load the job: {cause(error)}. Install there what the job needs."
    if part is None:
        return "done", platform.node()
    try:
        params = validate(job, manifest.params)
        with store.writing(rows_file(part)) as file:
            computation = Computation(job, params, manifest.keep, _cancellation())
            computed = computation.write(*manifest.span(part), file)
        data = computed.tally_file(manifest.id, part, order["parcel"]["code_hash"])
        store.write(tally_file(part), data)
    except Stopped:
        return "stopped", ""
    except StorageError as error:
        return "storage", str(error)
    except BadInput as error:
        return "bad keep", str(error)
    except FAULTS as error:
        is_general = isinstance(error, WrongColumns) or isinstance(error.__cause__, WrongColumns)
        kind = "bad columns" if is_general else "failed"
        return kind, describe_fault(job.name, error)
    except Exception:
        return "failed", traceback.format_exc()
    pa.default_memory_pool().release_unused()  # Or a long run's memory creeps up.
    return "done", platform.node()


def _open(order: Order) -> tuple[Store, Manifest]:
    store = open_store(order["location"])
    try:
        manifest = read_manifest(store)
    except SweepError as error:
        raise RunFailed(f"{error} Give it the same access to the run as this machine.") from None
    if manifest is None or manifest.id != order["run"]:
        raise RunFailed(
            f"it does not see this run at {store.shown}. "
            "Put the run on storage that every worker shares, such as a network folder or s3://."
        )
    return store, manifest


def _cancellation() -> Callable[[], bool]:
    """A test for whether the running task's client, scheduler or worker has gone away."""
    worker = get_worker()
    key = worker.get_current_task()

    def cancelled() -> bool:
        task = worker.state.tasks.get(key)
        closing = worker.status in (Status.closing, Status.closed)
        return closing or task is None or task.state == "cancelled"

    return cancelled
