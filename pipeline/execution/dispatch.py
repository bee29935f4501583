"""Feeding parts to Dask through a bounded window, and trying again those that fail."""

import asyncio
import concurrent.futures
import contextlib
import itertools
import queue
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

from distributed import Future, KilledWorker
from distributed.comm.core import CommClosedError

from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, note
from dominosweep.pipeline.execution.clusters.connection import Cluster
from dominosweep.pipeline.execution.messages import (
    Kind,
    Reply,
    Request,
    SpotCheck,
    TaskSpec,
    WireReply,
)
from dominosweep.pipeline.files.storage import StorageError
from dominosweep.pipeline.wording import duration

R = TypeVar("R", int, SpotCheck)

ATTEMPTS = 3
HOPELESS = 100
"""When this many parts have failed and the run has none done, the rest are not tried."""

_AHEAD = 32  # Parts are submitted in bunches, since the scheduler keeps a record of each call.
_SPARE_KEYS = 2048
_TICK_SECONDS = 0.25
_ANSWER_SECONDS = 120


def _remote_entry() -> Callable[[TaskSpec, Request], WireReply]:
    """The function that Dask sends to workers.

    It is nested so that it travels by value: a reference to a package that a worker lacks would
    shut that worker down. For the same reason it names nothing of ours but in text.
    """
    unfit = Kind.UNFIT.value

    def part(spec: Any, request: Any) -> tuple[str, str]:
        import importlib

        try:
            task = importlib.import_module("dominosweep.pipeline.execution.task")
        except ModuleNotFoundError as error:
            return unfit, f"it lacks {error.name}. Install this dominosweep there, and restart it."
        except Exception as error:
            return unfit, str(error)
        reply: tuple[str, str] = task.perform(spec, request)
        return reply

    return part


def _unfit(address: str, detail: str) -> RunFailed:
    return RunFailed(f"The worker {address} cannot take part: {detail}")


class Events(Protocol):
    """What the dispatcher reports about one run as it goes. An error raised here ends that run."""

    def done(self, part: int, host: str) -> None: ...
    def failed(self, part: int, error: str) -> None: ...
    def confirm(self) -> None:
        """Raise if the run has been restarted or deleted."""


@dataclass(eq=False)
class Work:
    """The parts to compute for one run, and what has become of them."""

    spec: TaskSpec
    parts: Sequence[int]
    events: Events
    proven: bool
    """Whether the job has finished some part of this run."""
    failures: dict[int, str] = field(default_factory=dict)
    """The last error of each part that has not succeeded since."""
    crashed: set[int] = field(default_factory=set)
    error: SweepError | None = None
    """What ended the work on this run, if anything did."""

    @property
    def is_over(self) -> bool:
        """Whether no more of its parts should be tried."""
        return self.error is not None or (not self.proven and len(self.failures) >= HOPELESS)


@dataclass
class Dispatcher:
    """One command's work on one cluster."""

    cluster: Cluster

    _threads: int = 0
    _counted_at: float = float("-inf")
    _idle_since: float | None = None
    _told_at: float | None = None

    def wait_for_a_worker(self) -> None:
        """Wait, aloud, for as long as the cluster allows."""
        with self._contact():
            self._count_threads()
            while not self._threads:
                time.sleep(_TICK_SECONDS)
                self._count_threads()

    def check_workers(self, spec: TaskSpec) -> None:
        """See that all workers have the job's code and inputs, and see the run."""
        self.wait_for_a_worker()
        with self._contact():
            if self.cluster.is_local:
                return  # Every task checks as well, and no folder is at risk.
            entry = _remote_entry()

            async def check() -> tuple[str, str]:
                # On the worker's event loop, slow imports would silence its heartbeat.
                return await asyncio.to_thread(entry, spec, None)

            replies = self.cluster.client.run(
                check, on_error="ignore", callback_timeout=_ANSWER_SECONDS
            )
        for address, pair in sorted(replies.items()):
            if (reply := Reply.from_wire(pair)).kind != Kind.DONE:
                raise _unfit(address, reply.detail)

    def ask(self, work: Work, request: SpotCheck) -> Reply:
        """The reply to one spot check, which is tried again if it fails."""
        for _ in range(ATTEMPTS):
            with self._contact():
                [(_, _, reply)] = self._replies([(work, request)], lambda: None)
            if reply.kind not in (Kind.FAILED, Kind.STOPPED):
                break
        return reply

    def run(self, works: Sequence[Work], tick: Callable[[], None]) -> None:
        """Compute the parts of all the runs from one queue, and leave the results in each `Work`.

        `tick` is called several times a second. Only a fault of the cluster is raised.
        """

        def attempt(parts: Iterable[tuple[Work, int]], alone: bool = False) -> None:
            for work, part, reply in self._replies(parts, tick, alone):
                try:
                    _settle(work, part, reply)
                except SweepError as error:
                    work.error = error

        with self._contact():
            attempt((work, part) for work in works for part in work.parts)
            for number in range(2, ATTEMPTS + 1):
                failed = [(work, part) for work in works for part in sorted(work.failures)]
                # A crash is charged to every task on the worker, so the last try is made alone.
                alone = {
                    (w, part) for w, part in failed if number == ATTEMPTS and part in w.crashed
                }
                attempt(each for each in failed if each not in alone)
                attempt((each for each in failed if each in alone), alone=True)

    def _replies(
        self, requests: Iterable[tuple[Work, R]], tick: Callable[[], None], alone: bool = False
    ) -> Iterator[tuple[Work, R, Reply]]:
        """Submit the requests and yield their replies, with only a few pending for each thread."""
        entry, client = _remote_entry(), self.cluster.client
        remaining = (each for each in requests if not each[0].is_over)
        # Two clients that used one key would share one result.
        invocation = uuid.uuid4().hex
        # Dask remembers up to 100,000 keys that it has seen, so ours come round again, long after.
        spare = deque(("part", invocation, number) for number in range(_SPARE_KEYS))
        numbers = itertools.count(_SPARE_KEYS)
        pending: dict[Future[WireReply], tuple[Work, R]] = {}
        settled: queue.SimpleQueue[tuple[Future[WireReply], WireReply | BaseException]]
        settled = queue.SimpleQueue()

        async def collect(future: "Future[WireReply]") -> None:
            # On Dask's loop: a worker whose job holds the GIL may take long to hand a reply over.
            try:
                settled.put((future, await client.gather(future, asynchronous=True)))
            except (Exception, asyncio.CancelledError) as error:
                settled.put((future, error))

        def submit(some: list[tuple[Work, R]]) -> None:
            while len(spare) < _SPARE_KEYS + len(some):
                spare.appendleft(("part", invocation, next(numbers)))
            keys = [spare.popleft() for _ in some]
            specs, asked = [work.spec for work, _ in some], [request for _, request in some]
            futures = client.map(entry, specs, asked, key=keys) if some else []
            for each, future in zip(some, futures, strict=True):
                pending[future] = each
                cast(Any, client.loop).add_callback(collect, future)

        try:
            while True:
                self._count_threads()
                room = (1 if alone else 2 * self._threads + 2) - len(pending)
                if room > 0:
                    submit(list(itertools.islice(remaining, 1 if alone else room + _AHEAD)))
                if not pending:
                    return
                tick()
                try:
                    future, result = settled.get(timeout=_TICK_SECONDS)
                except queue.Empty:
                    continue
                if future not in pending:  # It was released when its run ended.
                    continue
                work, request = pending[future]
                reply = self._understand(work, request, future, result)
                del pending[future]
                spare.append(cast(Any, future.key))
                future.release()
                yield work, request, reply
                for each in [f for f in pending if pending[f][0] is work] if work.is_over else ():
                    del pending[each]
                    each.release()
        finally:
            for future in pending:
                future.release()

    def _understand(
        self, work: Work, request: Request, future: "Future[WireReply]", result: object
    ) -> Reply:
        """The reply in a task's result. An unfit worker, or a lost scheduler, is raised."""
        if isinstance(result, concurrent.futures.CancelledError | asyncio.CancelledError | OSError):
            raise CommClosedError from result
        if isinstance(result, KilledWorker):
            work.crashed |= {request} if isinstance(request, int) else set()
            return Reply(Kind.FAILED, "Its worker died: a crash in the job, or too little memory.")
        if isinstance(result, BaseException):
            return Reply(Kind.FAILED, f"Dask reported {type(result).__name__}: {result}")
        reply = Reply.from_wire(cast(WireReply, result))
        if reply.kind == Kind.UNFIT:
            work.events.confirm()  # The fault may not be the worker's.
            holders = self.cluster.client.who_has([future]).get(future.key) or ["(now gone)"]
            raise _unfit(holders[0], reply.detail)
        return reply

    def _count_threads(self) -> None:
        """Keep the count of worker threads fresh, and never wait for one in silence."""
        cluster, now = self.cluster, time.monotonic()
        if cluster.client.status != "running":
            raise CommClosedError
        if self._threads and now - self._counted_at < 1:
            return
        self._counted_at = now
        scheduler: Any = cluster.client.scheduler  # Client.nthreads takes no time-out.
        threads = cluster.client.sync(scheduler.ncores, callback_timeout=_ANSWER_SECONDS)
        self._threads = sum(threads.values())
        cluster.supervise()
        if self._threads:
            self._idle_since = self._told_at = None
            return
        self._idle_since = self._idle_since or now
        waited = now - self._idle_since
        if waited > cluster.wait_seconds:
            raise RunFailed(
                f"{cluster.description} has had no workers for {duration(waited)}. "
                "Start some, or allow longer with --wait SECONDS."
            )
        if waited > 1 and not cluster.is_local and now - (self._told_at or -1e9) > 60:
            self._told_at = now
            limit = duration(cluster.wait_seconds)
            note(f"{cluster.description} has no workers; waiting up to {limit} for one.")

    @contextlib.contextmanager
    def _contact(self) -> Iterator[None]:
        try:
            yield
        except (OSError, concurrent.futures.CancelledError) as error:
            raise RunFailed(f"{self.cluster.description} stopped answering.") from error
        except Exception as error:
            # A closed client raises all manner of things.
            if self.cluster.client.status == "running":
                raise
            raise RunFailed(f"{self.cluster.description} stopped answering.") from error


def _settle(work: Work, part: int, reply: Reply) -> None:
    if reply.kind == Kind.DONE:
        work.proven = True
        work.failures.pop(part, None)
        work.events.done(part, reply.detail)
    elif reply.kind == Kind.STORAGE:
        work.events.confirm()
        raise StorageError(reply.detail)
    elif reply.kind == Kind.BAD_KEEP or (reply.kind == Kind.BAD_COLUMNS and not work.proven):
        raise BadInput(reply.detail)
    else:
        work.failures[part] = reply.detail or "Its worker shut down."
        work.events.failed(part, work.failures[part])
