"""Watching a cluster's workers: how many can work, what they run, and which are out of memory."""

import contextlib
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from distributed.comm.core import CommClosedError

from dominosweep.pipeline.errors import RunFailed, note
from dominosweep.pipeline.execution.clusters.connection import Cluster
from dominosweep.pipeline.wording import duration, scaled

ANSWER_SECONDS = 120
LOOK_SECONDS = 1.0
PAUSE_SECONDS = 10.0
"""How long a worker with nothing to run may stay paused, in case it frees memory by itself."""


class Worker(NamedTuple):
    """One worker, as the scheduler sees it."""

    threads: int
    is_paused: bool
    memory_limit: int
    running: list[Any]
    """The keys of its tasks that have begun."""
    waiting: list[Any]

    @property
    def is_free(self) -> bool:
        """Whether it would begin one more task at once."""
        return not self.is_paused and len(self.running) + len(self.waiting) < self.threads


def _survey() -> Any:
    """The function that Dask sends to the scheduler; nested, since it may lack dominosweep."""

    def survey(dask_scheduler: Any) -> dict[str, tuple[Any, ...]]:
        found = {}
        for address, worker in dask_scheduler.workers.items():
            is_paused = worker.status.name != "running"
            # A worker that holds the GIL cannot report what it runs; it takes its tasks in order.
            tasks = sorted(worker.processing, key=lambda t: (t not in worker.executing, t.run_id))
            keys = [task.key for task in tasks]
            begun = len(worker.executing) if is_paused else worker.nthreads
            if worker.status.name in ("running", "paused"):
                limit = worker.memory_limit or 0
                found[address] = (worker.nthreads, is_paused, limit, keys[:begun], keys[begun:])
        return found

    return survey


@dataclass
class Workers:
    """The last that was seen of a cluster's workers."""

    cluster: Cluster
    seen: dict[str, Worker] = field(default_factory=dict)
    threads: int = 0
    """Of the workers that are not paused."""
    parts_done: int = 0

    _looked_at: float = float("-inf")
    _none_since: float | None = None
    _told_at: float = float("-inf")
    _paused_since: dict[str, float] = field(default_factory=dict)
    _done_at_restart: int = -1

    def look(self) -> bool:
        """Look again if it is time, and say whether it was. Never wait for a worker in silence."""
        cluster, now = self.cluster, time.monotonic()
        if cluster.client.status != "running":
            raise CommClosedError
        if now - self._looked_at < (LOOK_SECONDS if self.threads else LOOK_SECONDS / 5):
            return False
        self._looked_at = now
        client: Any = cluster.client  # Client.run_on_scheduler takes no time-out.
        found = client.sync(client._run_on_scheduler, _survey(), callback_timeout=ANSWER_SECONDS)
        self.seen = {address: Worker(*fields) for address, fields in found.items()}
        self.threads = sum(each.threads for each in self.seen.values() if not each.is_paused)
        cluster.supervise()
        self._mind_memory(now)
        if self.seen:
            self._none_since, self._told_at = None, float("-inf")
        else:
            self._mind_absence(now)
        return True

    def _mind_absence(self, now: float) -> None:
        cluster = self.cluster
        self._none_since = self._none_since or now
        waited = now - self._none_since
        if waited > cluster.wait_seconds:
            raise RunFailed(
                f"{cluster.description} has had no workers for {duration(waited)}. "
                "Start some, or allow longer with --wait SECONDS."
            )
        if waited > 1 and not cluster.is_local and now - self._told_at > 60:
            self._told_at = now
            limit = duration(cluster.wait_seconds)
            note(f"{cluster.description} has no workers; waiting up to {limit} for one.")

    def _mind_memory(self, now: float) -> None:
        """Dask pauses a worker near its memory limit, for good if the job holds the memory.

        Our own are restarted, for as long as that gets parts done.
        """
        paused = [address for address, w in self.seen.items() if w.is_paused and not w.running]
        for address in set(paused) - set(self._paused_since):
            note(f"{self._out_of_memory(address)}.")
        self._paused_since = {address: self._paused_since.get(address, now) for address in paused}
        stuck = [address for address in paused if now - self._paused_since[address] > PAUSE_SECONDS]
        if stuck and self.cluster.is_ours and self.parts_done > self._done_at_restart:
            self._done_at_restart = self.parts_done
            note("Restarting it." if len(stuck) == 1 else "Restarting them.")
            with contextlib.suppress(ValueError, TimeoutError):  # It has no nanny, or is slow.
                self.cluster.client.restart_workers(stuck, ANSWER_SECONDS, raise_for_error=False)
            self._paused_since.clear()
        elif stuck and len(stuck) == len(self.seen):
            setting = "memory in the profile" if self.cluster.is_ours else "its --memory-limit"
            raise RunFailed(
                f"{self._out_of_memory(stuck[0])}, and no other is at work. Raise {setting}."
            )

    def _out_of_memory(self, address: str) -> str:
        limit = scaled(self.seen[address].memory_limit, "B")
        return f"The worker {address} has paused near its memory limit of {limit}"
