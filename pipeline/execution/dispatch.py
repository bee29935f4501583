"""Feeding parts to Dask, a few tasks for each thread at a time, and retrying those that fail."""

import asyncio
import concurrent.futures
import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from distributed import KilledWorker
from distributed.comm.core import CommClosedError

from dominosweep.pipeline.errors import RunFailed
from dominosweep.pipeline.execution.clusters.connection import Cluster
from dominosweep.pipeline.execution.messages import (
    TASK_SECONDS,
    Kind,
    Parts,
    Reply,
    SchedulerLost,
    SpotCheck,
    TaskSpec,
    WireReply,
)
from dominosweep.pipeline.execution.pending import Pending, Task, remote_entry
from dominosweep.pipeline.execution.work import Work
from dominosweep.pipeline.execution.workers import ANSWER_SECONDS, Workers

ATTEMPTS = 3
OVERDUE_SECONDS = 4 * TASK_SECONDS
"""How long a part may wait behind another before it is given to a worker that is free."""

_AHEAD = 32  # Tasks are submitted in bunches, since the scheduler keeps a record of each call.
_TICK_SECONDS = 0.25
_DIED = "Its worker died: a crash in the job, or too little memory."


class Dispatcher:
    """One command's work on one cluster. `tick` is called several times a second, and may raise."""

    def __init__(self, cluster: Cluster, tick: Callable[[], None]) -> None:
        self._cluster, self._tick = cluster, tick
        self.workers = Workers(cluster)
        self._returned: deque[Task[Work]] = deque()
        """Tasks for the parts that an earlier task held, and did not get to."""

    def wait_for_a_worker(self) -> None:
        """Wait, aloud, for as long as the cluster allows."""
        with self._contact():
            self.workers.look()
            while not self.workers.threads:
                time.sleep(_TICK_SECONDS)
                self._tick()
                self.workers.look()

    def check_workers(self, spec: TaskSpec) -> None:
        """See that all workers have the job's code and inputs, and see the run."""
        self.wait_for_a_worker()
        if self._cluster.is_local:
            return  # Every task checks as well, and no folder is at risk.
        entry = remote_entry()

        async def check() -> Any:
            # On the worker's event loop, slow imports would silence its heartbeat.
            return await asyncio.to_thread(entry, spec, None)

        with self._contact():
            client = self._cluster.client
            found = client.run(check, on_error="ignore", callback_timeout=ANSWER_SECONDS)
        for address, [wire] in sorted(found.items()):
            if (reply := Reply.from_wire(wire)).kind != Kind.DONE:
                raise _unfit(address, reply.detail)

    def ask(self, work: Work, request: SpotCheck) -> Reply:
        """The reply to one spot check, which is tried again if it fails."""
        for _ in range(ATTEMPTS):
            with self._contact():
                [(_, replies)] = self._answers(iter([Task(work, work.spec, request)]))
            reply = replies[0] if replies else Reply(Kind.FAILED, _DIED)
            if reply.kind not in (Kind.FAILED, Kind.STOPPED):
                break
        return reply

    def run(self, works: Sequence[Work]) -> None:
        """Compute the parts of all the runs from one queue, and leave the results in each `Work`.

        Only a fault of the cluster is raised.
        """
        with self._contact():
            self._attempt(self._first_tasks(works))
            for number in range(2, ATTEMPTS + 1):
                failed = [
                    (w, part) for w in works for part in sorted(w.failures.keys() - w.timed_out)
                ]
                # A crash is charged to every task on the worker, so the last try is made alone.
                alone = {
                    (w, part) for w, part in failed if number == ATTEMPTS and part in w.crashed
                }
                self._attempt(_task(w, [part]) for w, part in failed if (w, part) not in alone)
                for work, part in filter(alone.__contains__, failed):
                    self._attempt([_task(work, [part])])

    def _first_tasks(self, works: Sequence[Work]) -> Iterator[Task[Work]]:
        left = sum(len(work.parts) for work in works)
        for work in works:
            taken = 0
            while taken < len(work.parts) and not work.is_over:
                # Towards the end the tasks shrink, so that all threads finish together.
                share = max(1, (left - taken) // (4 * max(self.workers.threads, 1)))
                some = list(work.parts[taken : taken + min(work.parts_to_a_task, share)])
                taken += len(some)
                yield _task(work, some)
            left -= len(work.parts)

    def _attempt(self, tasks: Iterable[Task[Work]]) -> None:
        for task, replies in self._answers(iter(tasks)):
            work, parts = task.owner, cast(Parts, task.request)["parts"]
            if not replies and len(parts) == 1:
                work.crashed.update(parts)
                replies = [Reply(Kind.FAILED, _DIED)]
            answered = dict(zip(parts, replies, strict=False))
            for part in filter(answered.__contains__, task.awaited):
                work.settle(part, answered[part])
                self.workers.parts_done += answered[part].kind == Kind.DONE
            # After a crash they go singly, to find the one at fault.
            rest = [part for part in task.awaited if part not in answered]
            self._give_back(work, rest, work.parts_to_a_task if replies else 1)

    def _give_back(self, work: Work, parts: list[int], size: int) -> None:
        self._returned += (_task(work, parts[i : i + size]) for i in range(0, len(parts), size))

    def _answers(self, tasks: Iterator[Task[Work]]) -> Iterator[tuple[Task[Work], list[Reply]]]:
        """Submit the tasks, and yield each with its replies: none, if its worker died."""
        self._returned.clear()

        def upcoming() -> Iterator[Task[Work]]:
            while self._returned:
                yield self._returned.popleft()
            # Not `yield from`, which would close the source along with this generator.
            while task := next(tasks, None):
                yield task

        with contextlib.closing(Pending[Work](self._cluster.client)) as pending:
            while True:
                if self.workers.look():
                    self._note_running(pending)
                    self._free_those_waiting(pending)
                if (room := 2 * self.workers.threads + 2 - len(pending)) > 0:
                    wanted = (task for task in upcoming() if not task.owner.is_over)
                    pending.submit(list(itertools.islice(wanted, room + _AHEAD)))
                if not pending:
                    return
                self._tick()
                if (answer := pending.next_result(_TICK_SECONDS)) is None:
                    continue
                task, replies = answer[0], self._understand(*answer)
                pending.release(task, is_answered=True)
                if task.owner.running and task.owner.running[0] in task.awaited:
                    task.owner.running = None
                yield task, replies
                for other in pending if task.owner.is_over else ():
                    if other.owner is task.owner:
                        pending.release(other)

    def _understand(self, task: Task[Work], result: object) -> list[Reply]:
        """The replies in a task's result. An unfit worker, or a lost scheduler, is raised."""
        if isinstance(result, concurrent.futures.CancelledError | asyncio.CancelledError | OSError):
            raise CommClosedError from result
        if isinstance(result, KilledWorker):
            return []
        if isinstance(result, BaseException):
            return [Reply(Kind.FAILED, f"Dask reported {type(result).__name__}: {result}")]
        replies = list(map(Reply.from_wire, cast(list[WireReply], result)))
        if replies[-1].kind == Kind.UNFIT:
            task.owner.events.confirm()  # The fault may not be the worker's.
            holders = self._cluster.client.who_has([task.future]).get(task.future.key)
            raise _unfit(holders[0] if holders else "(now gone)", replies[-1].detail)
        return replies

    def _note_running(self, pending: Pending[Work]) -> None:
        now, longest = time.monotonic(), dict[Work, tuple[int, float]]()
        running = {key for worker in self.workers.seen.values() for key in worker.running}
        for key, task in pending.by_key.items():
            task.running_since = (task.running_since or now) if key in running else None
            if task.running_since is not None and task.awaited:
                if len(task.awaited) > 1 and now - task.running_since > OVERDUE_SECONDS:
                    self._split(task)
                this = (task.awaited[0], task.running_since)
                longest[task.owner] = min(longest.get(task.owner, this), this, key=lambda e: e[1])
        for task in pending:
            task.owner.running = longest.get(task.owner)

    def _split(self, task: Task[Work]) -> None:
        """Leave an overdue task only the part that it is in. It would begin no other anyway."""
        work, parts = task.owner, deque(task.awaited)
        while len(parts) > 1 and work.events.is_stored(parts[0]):
            work.settle(parts.popleft(), Reply(Kind.DONE))
        task.awaited = [parts.popleft()]
        self._give_back(work, list(parts), 1)

    def _free_those_waiting(self, pending: Pending[Work]) -> None:
        """Move tasks from behind long ones, or from a paused worker, to workers that are free."""
        seen, overdue = self.workers.seen, time.monotonic() - OVERDUE_SECONDS
        waiting = (pending.by_key.get(key) for each in seen.values() for key in each.waiting)
        movable = (task for task in waiting if task and task.submitted_at < overdue)
        free = (address for address, worker in seen.items() if worker.is_free)
        for address, task in zip(free, movable, strict=False):
            pending.release(task)
            pending.submit([replace(task, running_since=None)], address)

    @contextlib.contextmanager
    def _contact(self) -> Iterator[None]:
        lost = SchedulerLost(f"{self._cluster.description} stopped answering.")
        try:
            yield
        except (OSError, concurrent.futures.CancelledError) as error:
            raise lost from error
        except Exception as error:
            # A closed client raises all manner of things.
            if self._cluster.client.status == "running":
                raise
            raise lost from error


def _task(work: Work, parts: list[int]) -> Task[Work]:
    return Task(work, work.spec, Parts(parts=parts, timeout=work.timeout), parts)


def _unfit(address: str, detail: str) -> RunFailed:
    return RunFailed(f"The worker {address} cannot take part: {detail}")
