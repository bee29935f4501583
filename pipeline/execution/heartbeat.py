"""A thread that tells each run's folder how this client is doing, and sees requests to stop."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError
from dominosweep.pipeline.execution.ledger import Ledger
from dominosweep.pipeline.runs.activity import Activity

if TYPE_CHECKING:
    from dominosweep.pipeline.execution.workers import Workers

BEAT_SECONDS = 1.0
_REWRITE_SECONDS = 5.0
_SILENCE_SECONDS = 90.0  # It allows for clocks that differ, and for NFS's caches.
_RUNS_A_BEAT = 20


class Stopped(RunFailed):
    """Someone asked the client to stop."""

    exit_status = 130


class Heartbeat:
    """While it is entered, the runs look alive. The runs of a large grid are visited in turn."""

    def __init__(
        self,
        ledgers: Sequence[Ledger],
        client: Activity,
        workers: Callable[[], "Workers | None"],
        *,
        is_shard: bool,
    ) -> None:
        self._records = {ledger: client.model_copy() for ledger in ledgers}
        self._workers, self._is_shard = workers, is_shard
        self._lifetime = _SILENCE_SECONDS + 3 * BEAT_SECONDS * len(ledgers) / _RUNS_A_BEAT
        self._ended, self._stopped_by = threading.Event(), ""
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        for ledger in self._records:
            with contextlib.suppress(SweepError):  # The first part will report a failing disk.
                self._save(ledger, self._lifetime)
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        """Unfinished work keeps its record, since it says how to resume. A refusal leaves none."""
        self._ended.set()
        self._thread.join()
        for ledger, record in self._records.items():
            with contextlib.suppress(SweepError):
                is_refused = isinstance(ledger.work.error or error, BadInput)
                if ledger.is_finished or is_refused:
                    ledger.run.store.remove([record.file])
                else:
                    self._save(ledger, 0)

    def raise_if_stopped(self) -> None:
        """Raise `Stopped` once a request has been seen."""
        if self._stopped_by:
            raise Stopped(f"{self._stopped_by} was stopped on request.")

    def _beat(self) -> None:
        turn = deque(self._records)
        while not self._ended.wait(BEAT_SECONDS):
            for _ in range(min(len(turn), _RUNS_A_BEAT)):
                ledger = turn.popleft()
                with contextlib.suppress(SweepError):
                    if ledger.is_finished:  # A request to stop would no longer be seen there.
                        ledger.run.store.remove([self._records[ledger].file])
                    else:
                        turn.append(ledger)
                        self._visit(ledger)

    def _visit(self, ledger: Ledger) -> None:
        record, store = self._records[ledger], ledger.run.store
        if store.read(record.stop_file) is not None:
            self._stopped_by = store.shown
        # At first it is rewritten at every beat, since everything in it is about to change.
        is_young = time.monotonic() < ledger.meter.started + _REWRITE_SECONDS
        if is_young or time.time() > record.updated + _REWRITE_SECONDS:
            self._save(ledger, self._lifetime)

    def _save(self, ledger: Ledger, lifetime: float) -> None:
        record, meter, workers = self._records[ledger], ledger.meter, self._workers()
        record.workers, record.threads = (len(workers.seen), workers.threads) if workers else (0, 0)
        record.items_per_second = meter.items_per_second
        record.seconds_left = None if self._is_shard else meter.seconds_left
        running = ledger.work.running
        record.longest_part = running and (running[0], time.time() - time.monotonic() + running[1])
        record.save(ledger.run.store, lifetime)
