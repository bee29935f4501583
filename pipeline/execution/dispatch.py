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
from typing import Any, Protocol, cast

from distributed import Future, KilledWorker
from distributed.comm.core import CommClosedError

from dominosweep.pipeline.errors import BadInput, RunFailed, note
from dominosweep.pipeline.execution.cluster import Cluster
from dominosweep.pipeline.execution.task import Order, Reply
from dominosweep.pipeline.files.storage import StorageError
from dominosweep.pipeline.wording import duration

ATTEMPTS = 3
HOPELESS = 100
"""When this many parts have failed and the run has none done, the rest are not tried."""

_AHEAD = 32  # Parts are submitted in bunches, since the scheduler keeps a record of each call.
_SPARE_KEYS = 2048
_TICK_SECONDS = 0.25
_ANSWER_SECONDS = 120


def _remote_entry() -> Callable[[Order, int | None], Reply]:
    """The function that Dask sends to workers.

    It is nested so that it travels by value: a reference to a package that a worker lacks would
    shut that worker down.
    """

    def part(order: Order, index: int | None) -> Reply:
        import importlib

        try:
            task = importlib.import_module("dominosweep.pipeline.execution.task")
        except ModuleNotFoundError as error:
            return "unfit", f"it lacks {error.name}. Install dominosweep there, and restart it."
        except Exception as error:
            return "unfit", str(error)
        reply: Reply = task.perform(order, index)
        return reply

    return part


def _unfit(address: str, detail: str) -> RunFailed:
    return RunFailed(f"The worker {address} cannot take part: {detail}")


class Events(Protocol):
    """What the dispatcher reports as it goes."""

    def done(self, part: int, host: str) -> None: ...
    def failed(self, part: int, error: str) -> None: ...
    def tick(self) -> None: ...


@dataclass
class Dispatcher:
    """One invocation's work on one run."""

    cluster: Cluster
    order: Order

    _events: Events = field(init=False)
    _failures: dict[int, str] = field(default_factory=dict)
    _crashed: set[int] = field(default_factory=set)
    _proven: bool = False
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

    def check_workers(self) -> None:
        """See that all workers have the job's code and see the run."""
        self.wait_for_a_worker()
        with self._contact():
            if self.cluster.is_local:
                return  # Every task checks as well, and no folder is at risk.
            entry, order = _remote_entry(), self.order

            async def check() -> Reply:
                # On the worker's event loop, slow imports would silence its heartbeat.
                return await asyncio.to_thread(entry, order, None)

            replies = self.cluster.client.run(
                check, on_error="ignore", callback_timeout=_ANSWER_SECONDS
            )
        for address, (kind, detail) in sorted(replies.items()):
            if kind != "done":
                raise _unfit(address, detail)

    def run(self, parts: Sequence[int], events: Events, *, proven: bool) -> dict[int, str]:
        """Compute the parts, and return the last error of each that failed every attempt.

        `proven` says that the job has finished some part of this run before.
        """
        self._events, self._proven = events, proven
        with self._contact():
            self._attempt(parts)
            for attempt in range(2, ATTEMPTS + 1):
                # A crash is charged to every task on the worker, so the last try is made alone.
                alone = self._crashed & set(self._failures) if attempt == ATTEMPTS else set()
                self._attempt(sorted(set(self._failures) - alone))
                self._attempt(sorted(alone), alone=True)
        return self._failures

    def _attempt(self, parts: Iterable[int], alone: bool = False) -> None:
        entry, remaining, client = _remote_entry(), iter(parts), self.cluster.client
        # Two clients that used one key would share one result.
        invocation = uuid.uuid4().hex
        # Dask remembers up to 100,000 keys that it has seen, so ours come round again, long after.
        spare = deque(("part", invocation, number) for number in range(_SPARE_KEYS))
        numbers = itertools.count(_SPARE_KEYS)
        pending: dict[int, Future[Reply]] = {}
        settled: queue.SimpleQueue[tuple[int, Reply | BaseException]] = queue.SimpleQueue()

        async def collect(part: int, future: "Future[Reply]") -> None:
            # On Dask's loop: a worker whose job holds the GIL may take long to hand a reply over.
            try:
                settled.put((part, await client.gather(future, asynchronous=True)))
            except (Exception, asyncio.CancelledError) as error:
                settled.put((part, error))

        def submit(some: list[int]) -> None:
            while len(spare) < _SPARE_KEYS + len(some):
                spare.appendleft(("part", invocation, next(numbers)))
            keys = [spare.popleft() for _ in some]
            futures = client.map(entry, [self.order] * len(some), some, key=keys) if some else []
            for part, future in zip(some, futures, strict=True):
                pending[part] = future
                cast(Any, client.loop).add_callback(collect, part, future)

        try:
            while self._proven or len(self._failures) < HOPELESS:
                self._count_threads()
                room = (1 if alone else 2 * self._threads + 2) - len(pending)
                if room > 0:
                    submit(list(itertools.islice(remaining, 1 if alone else room + _AHEAD)))
                if not pending:
                    return
                with contextlib.suppress(queue.Empty):
                    part, reply = settled.get(timeout=_TICK_SECONDS)
                    self._settle(part, pending[part], reply)
                    spare.append(cast(Any, pending[part].key))
                    pending.pop(part).release()
                self._events.tick()
        finally:
            for future in pending.values():
                future.release()

    def _settle(self, part: int, future: "Future[Reply]", reply: Reply | BaseException) -> None:
        if isinstance(reply, concurrent.futures.CancelledError | asyncio.CancelledError | OSError):
            raise CommClosedError from reply
        if isinstance(reply, KilledWorker):
            self._crashed.add(part)
            reply = "failed", "Its worker died: a crash in the job, or too little memory."
        elif isinstance(reply, BaseException):
            reply = "failed", f"Dask reported {type(reply).__name__}: {reply}"
        kind, detail = reply
        if kind == "done":
            self._proven = True
            self._failures.pop(part, None)
            self._events.done(part, detail)
        elif kind == "unfit":
            holders = self.cluster.client.who_has([future]).get(future.key) or ["(now gone)"]
            raise _unfit(holders[0], detail)
        elif kind == "storage":
            raise StorageError(detail)
        elif kind == "bad keep" or (kind == "bad columns" and not self._proven):
            raise BadInput(detail)
        else:
            self._failures[part] = detail or "Its worker shut down."
            self._events.failed(part, self._failures[part])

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
