"""A connected Dask client: on a local cluster, on someone's scheduler, or from a profile."""

import asyncio
import contextlib
import importlib.util
import json
import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, cast

import dask.config
from distributed import Client, LocalCluster
from distributed.comm.addressing import get_address_host_port

from dominosweep.pipeline.errors import BadInput, RunFailed, cause, note
from dominosweep.pipeline.execution.batch_jobs import BatchJobs
from dominosweep.pipeline.execution.batch_script import batch_options, batch_script
from dominosweep.pipeline.execution.placement import Placement
from dominosweep.pipeline.execution.profile import read_profile
from dominosweep.pipeline.files.storage import without_secrets
from dominosweep.pipeline.files.text_file import user_path

_LOOPBACK = "127.0.0.1:0"
_CONNECT_SECONDS = 10
_WAIT_SECONDS = 60

_OWN_SETTINGS = {
    # The scheduler's logs would otherwise grow for the first 100,000 events of a run.
    "distributed.admin.low-level-log-length": 100,
    "distributed.admin.log-length": 100,
    "distributed.scheduler.dashboard.tasks.task-stream-length": 1000,
    "distributed.worker.profile.enabled": False,
}
_BATCH_SETTINGS = _OWN_SETTINGS | {
    # Batch jobs are replaced by `BatchJobs`; Dask would resubmit one under its old name.
    "distributed.deploy.lost-worker-timeout": "365d",
}
_LOCAL_SETTINGS = _OWN_SETTINGS | {
    # A local worker that dies is seen at once; a silent one is only busy, or the laptop slept.
    "distributed.scheduler.worker-ttl": None,
    # Parts are tried again by `dispatch`, which can tell a crashing part from its bystanders.
    "distributed.scheduler.allowed-failures": 0,
}


@dataclass(frozen=True)
class Cluster:
    """A client, and how patient to be with it."""

    client: Client
    description: str
    wait_seconds: float
    is_local: bool = False
    supervise: Callable[[], None] = lambda: None
    """Called every second or so. It may replace workers, or give up."""


@contextlib.contextmanager
def connect(placement: Placement, *, threads: bool, workers: int) -> Iterator[Cluster]:
    """Start or join a cluster. Only one that was started here is shut down afterwards."""
    wait = placement.wait_seconds or _WAIT_SECONDS
    with contextlib.ExitStack() as stack:
        if placement.client is not None:
            cluster = Cluster(placement.client, "The client's scheduler", wait)
        elif placement.scheduler is not None:
            seconds = placement.wait_seconds or _CONNECT_SECONDS
            address = _scheduler_address(placement.scheduler, seconds)
            client = stack.enter_context(_joined(address, seconds))
            cluster = Cluster(client, f"The scheduler at {without_secrets(address)}", wait)
        elif placement.dashboard and importlib.util.find_spec("bokeh") is None:
            raise BadInput("--dashboard needs bokeh. Install dominosweep's dashboard extra.")
        elif placement.profile is not None:
            cluster = stack.enter_context(_from_profile(placement.profile, placement, threads))
        else:
            client = stack.enter_context(_local(workers, threads, placement.dashboard))
            cluster = Cluster(client, "The local cluster", wait, is_local=True)
        if placement.dashboard:
            note(f"Dashboard: {cluster.client.dashboard_link}")
        yield cluster


@contextlib.contextmanager
def _client_of(address: Any, **options: Any) -> Iterator[Client]:
    """A client that leaves the caller's own Dask settings alone, and always lets go."""
    client = Client(address, set_as_default=False, **options)
    try:
        yield client
    finally:
        with contextlib.suppress(Exception):
            client.close(timeout=3)


@contextlib.contextmanager
def _local(workers: int, threads: bool, dashboard: bool) -> Iterator[Client]:
    with dask.config.set(_LOCAL_SETTINGS), _main_module_hidden(), contextlib.ExitStack() as stack:
        with contextlib.nullcontext() if threads else _deaf_to_ctrl_c():
            # Left to its defaults, the scheduler's web server listens on every interface.
            cluster = LocalCluster(
                n_workers=1 if threads else workers,
                threads_per_worker=workers if threads else 1,
                processes=not threads,
                host="127.0.0.1",
                protocol="tcp",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": _LOOPBACK, "dashboard": dashboard},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        cast(Any, cluster.loop).asyncio_loop.set_exception_handler(_unless_a_lapsed_wait)
        yield stack.enter_context(_client_of(cluster))


@contextlib.contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Threads and processes started meanwhile never get SIGINT, and this thread gets it after.

    A terminal sends it to every worker too, and each would print a traceback.
    """
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _unless_a_lapsed_wait(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Closing a cluster can leave one of Dask's timed waits unread, which asyncio would print."""
    if not isinstance(context.get("exception"), TimeoutError):
        loop.default_exception_handler(context)


@contextlib.contextmanager
def _from_profile(file: str, placement: Placement, threads: bool) -> Iterator[Cluster]:
    profile = read_profile(file)
    make, options = profile.cluster_class(), profile.options
    if profile.is_batch:
        batch_script(profile, threads=threads)  # Refuses bad options before anything starts.
        options = batch_options(profile, threads=threads)
        options["scheduler_options"].setdefault("dashboard", placement.dashboard)
        if options.get("security"):
            user_path(options["shared_temp_directory"]).mkdir(parents=True, exist_ok=True)
    note(f"Starting {profile.class_name} from {file}.")
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(_BATCH_SETTINGS if profile.is_batch else _OWN_SETTINGS))
        stack.enter_context(_main_module_hidden())
        try:
            started = make(**options)
            stack.callback(_close_quietly, started)
            if not profile.is_batch and profile.workers is not None:
                started.scale(profile.workers)
            client = stack.enter_context(_client_of(started))
        except Exception as error:
            kind = BadInput if isinstance(error, TypeError | ValueError) else RunFailed
            raise kind(
                f"{file}: the cluster did not start: {without_secrets(cause(error))}"
            ) from error
        cluster = Cluster(
            client, f"The cluster of {file}", placement.wait_seconds or profile.wait_seconds
        )
        if profile.is_batch:
            jobs = BatchJobs(started, profile.workers or 1)
            jobs.submit()
            cluster = replace(cluster, supervise=jobs.supervise)
        yield cluster


def _close_quietly(cluster: Any) -> None:
    try:
        cluster.close()
    except Exception as error:
        note(f"The cluster did not shut down cleanly ({cause(error)}). Check for leftover jobs.")


@contextlib.contextmanager
def _main_module_hidden() -> Iterator[None]:
    """Keep new worker processes from running the user's script again; jobs travel by value."""
    main = vars(sys.modules["__main__"])
    hidden: dict[str, Any] = {
        name: main.pop(name) for name in ("__file__", "__spec__") if name in main
    }
    main["__spec__"] = None
    try:
        yield
    finally:
        main.update(hidden)


def _scheduler_address(given: str, seconds: float) -> str:
    file = user_path(given)
    if "://" not in given and (":" not in given or file.exists() or file.suffix == ".json"):
        given = _read_scheduler_file(file, seconds)
    try:
        host, port = get_address_host_port(given)
    except (ValueError, NotImplementedError):
        host, port = "", 0
    if not host or not 0 < port < 65536:
        raise BadInput(
            f"--scheduler {without_secrets(given)}: write tcp://HOST:PORT, tls://HOST:PORT, "
            "or the path of a scheduler file."
        )
    return given


def _read_scheduler_file(file: Path, seconds: float) -> str:
    # A batch script starts the scheduler and the run together, so the file may be a moment away.
    if file.suffix == ".json" and not (file.is_file() and file.stat().st_size):
        note(f"Waiting up to {seconds:g} s for the scheduler file {file}.")
        deadline = time.monotonic() + seconds
        while not (file.is_file() and file.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.2)
    try:
        return str(json.loads(file.read_bytes())["address"])
    except OSError as error:
        problem = cause(error)
    except (ValueError, KeyError, TypeError):
        problem = "it holds no scheduler's address"
    raise BadInput(f"--scheduler {file}: {problem}. Give a scheduler file, or tcp://HOST:PORT.")


@contextlib.contextmanager
def _joined(address: str, seconds: float) -> Iterator[Client]:
    shown, hint = without_secrets(address), "Check that it is running"
    if address.startswith("tls://"):
        hint += ", and that both sides trust the same certificates"
        if not dask.config.get("distributed.comm.tls.ca-file", None):
            raise BadInput(
                f"{shown} needs certificates. Set distributed.comm.tls.ca-file, "
                "client.cert and client.key in Dask's configuration."
            )
    note(f"Connecting to {shown}.")
    with contextlib.ExitStack() as stack:
        try:
            client = stack.enter_context(_client_of(address, timeout=seconds))
        except Exception as error:
            raise RunFailed(
                f"Cannot reach the scheduler at {shown}: {without_secrets(cause(error))}. {hint}."
            ) from error
        yield client
