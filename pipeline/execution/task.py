"""What runs on a worker. Rows go from here to storage, and only a few words go back."""

import platform
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

import pyarrow as pa

from dominosweep.pipeline.data.columns import WrongColumns
from dominosweep.pipeline.data.keep import BadKeep
from dominosweep.pipeline.errors import RunFailed, SweepError, Unworkable, cause
from dominosweep.pipeline.execution.messages import (
    TASK_SECONDS,
    Kind,
    Parts,
    Reply,
    Request,
    TaskSpec,
    WireReply,
)
from dominosweep.pipeline.execution.time_limit import with_time_limit
from dominosweep.pipeline.files.inputs import InputFile
from dominosweep.pipeline.files.storage import PassingFault, StorageError, Store
from dominosweep.pipeline.jobcode import loading
from dominosweep.pipeline.runs.folder import rows_file, tally_file
from dominosweep.pipeline.runs.locations import open_store
from dominosweep.pipeline.runs.manifest import Manifest, fenced, read_manifest
from dominosweep.pipeline.runs.stored import BoundJob
from dominosweep.pipeline.sweeps.compute import FAULTS, Computation, Stopped, describe_fault
from dominosweep.pipeline.sweeps.spot_check import Differs, spot_check

_GUARD_SECONDS = 5

_unpacking = threading.Lock()


def perform(spec: TaskSpec, request: Request) -> list[WireReply]:
    """Do what is asked, and say how it went. It never raises."""
    if request is not None and "parts" in request and (parts := cast(Parts, request))["timeout"]:
        found = with_time_limit(spec, parts, _cancellation())
    else:
        found = replies(spec, request, _cancellation() if request else lambda: False)
    return [reply.to_wire() for reply in found]


def replies(
    spec: TaskSpec,
    request: Request,
    cancelled: Callable[[], bool],
    on_loaded: Callable[[BoundJob], None] = lambda bound: None,
) -> Iterator[Reply]:
    """Do what is asked in this process, and yield the reply for each part as it ends."""
    try:
        store, manifest = _open(spec)
        with _unpacking:
            job = loading.unpack(spec["job"])
        bound = None if request is None else BoundJob.of(job, manifest)
    except SweepError as error:
        yield Reply(Kind.UNFIT, str(error))
        return
    except Exception as error:
        problem = f"it cannot load the job: {cause(error)}. Install there what the job needs."
        yield Reply(Kind.UNFIT, problem)
        return
    if request is None or bound is None:
        yield Reply(Kind.DONE, platform.node())
        return
    if "parts" not in request:
        yield _reply_to(job.name, partial(spot_check, bound, store, **request))
        return
    on_loaded(bound)
    parts, deadline = cast(Parts, request)["parts"], time.monotonic() + TASK_SECONDS
    # Waiting for the disk would take longer than computing a tiny part again after a power cut.
    compute = partial(_compute, bound, store, spec["job"], cancelled, sync=len(parts) == 1)
    for part in parts:
        reply = _reply_to(job.name, partial(compute, part))
        yield reply
        if reply.kind != Kind.DONE or time.monotonic() > deadline:
            break
    pa.default_memory_pool().release_unused()  # Without this, a long run's memory creeps up.


def _reply_to(job: str, action: Callable[[], str | None]) -> Reply:
    started = time.monotonic()
    try:
        return Reply(Kind.DONE, action() or "", time.monotonic() - started)
    except Stopped:
        return Reply(Kind.STOPPED)
    except Differs as error:
        return Reply(Kind.DIFFERS, str(error))
    except PassingFault as error:
        return Reply(Kind.FAILED, str(error))
    except StorageError as error:
        return Reply(Kind.STORAGE, str(error))
    except (BadKeep, Unworkable) as error:
        return Reply(Kind.BAD_KEEP, str(error))
    except RunFailed as error:  # From the store's guard, or the source.
        return Reply(Kind.UNFIT, str(error))
    except FAULTS as error:
        is_general = isinstance(error, WrongColumns) or isinstance(error.__cause__, WrongColumns)
        return Reply(Kind.BAD_COLUMNS if is_general else Kind.FAILED, describe_fault(job, error))
    except Exception:
        return Reply(Kind.FAILED, traceback.format_exc())


def _compute(
    bound: BoundJob,
    store: Store,
    packed: loading.PackedJob,
    cancelled: Callable[[], bool],
    part: int,
    *,
    sync: bool,
) -> str:
    """Compute and store a part, and return the name of this host."""
    manifest, guarded_at = bound.manifest, time.monotonic()

    def should_stop() -> bool:
        nonlocal guarded_at
        if time.monotonic() > guarded_at + _GUARD_SECONDS:
            store.guard()
            guarded_at = time.monotonic()
        return cancelled()

    with store.writing(rows_file(part), sync=sync) as file:
        computation = Computation(bound.job, bound.params, manifest.keep, should_stop)
        computed = computation.write(*manifest.span(part), file)
    data = computed.tally_file(manifest, part, packed["code"], packed["code_hash"])
    store.write(tally_file(part), data, sync=sync)
    return platform.node()


def _open(spec: TaskSpec) -> tuple[Store, Manifest]:
    """The run's folder, which takes no write once the run is restarted or an input has changed."""
    store = open_store(spec["location"])
    try:
        manifest = read_manifest(store)
    except SweepError as error:
        raise RunFailed(f"{error} Give it the same access to the run as this machine.") from None
    if manifest is None or (manifest.id, manifest.token) != (spec["run"], spec["token"]):
        raise RunFailed(
            f"it does not see this run at {store.shown}. "
            "Put the run on storage that every worker shares, such as a network folder or s3://."
        )
    inputs, fence = [InputFile(**each) for each in spec["inputs"]], fenced(store, manifest).guard

    def check_inputs() -> None:
        for each in inputs:
            each.check()

    def guard() -> None:
        check_inputs()
        fence()

    check_inputs()
    return store.guarded(guard), manifest


def _cancellation() -> Callable[[], bool]:
    """A test for whether the running task's client, scheduler or worker has gone away."""
    # Imported here, since the process of a part with a time limit has no use for Dask.
    from distributed import get_worker
    from distributed.core import Status

    worker = get_worker()
    key, loop = worker.get_current_task(), cast(Any, worker.loop).asyncio_loop

    def cancelled() -> bool:
        task = worker.state.tasks.get(key)
        # After SIGTERM, a worker with no nanny drops its loop, and then waits for this thread.
        closing = worker.status in (Status.closing, Status.closed) or not loop.is_running()
        return closing or task is None or task.state == "cancelled"

    return cancelled
