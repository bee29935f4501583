"""The one cluster of a command: started when first needed, and kept while it suits the jobs."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dominosweep.pipeline.execution.placement import Placement
from dominosweep.pipeline.sweeps.sweep import Sweep

if TYPE_CHECKING:
    from dominosweep.pipeline.execution.dispatch import Dispatcher
    from dominosweep.pipeline.execution.workers import Workers


@dataclass
class SharedCluster:
    """Dask is imported only on connecting, so a finished run never pays for it."""

    placement: Placement

    _stack: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    _dispatcher: "Dispatcher | None" = None
    _has_threads: bool = False
    _size: int = 0
    _warmed_up: object = None
    _tickers: list[Callable[[], None]] = field(default_factory=list)

    def connect(self, sweep: Sweep, parts: int) -> "Dispatcher":
        """The dispatcher of a cluster that suits the job, and has use for so many parts."""
        from dominosweep.pipeline.execution.clusters.connection import connect
        from dominosweep.pipeline.execution.dispatch import Dispatcher

        job, placement = sweep.job, self.placement
        # Idle threads cost nothing, but each process takes a second to start.
        size = placement.local_workers if job.threads else min(placement.local_workers, parts)
        if (placement.is_local or placement.profile) and (
            job.threads != self._has_threads or (placement.is_local and size > self._size)
        ):
            self.close()
        if placement.is_local and job.warm_up is not None and self._warmed_up is not job:
            self._warmed_up = job
            # A fault here will recur in a part, which reports it with its items.
            with contextlib.suppress(Exception):
                job.warm_up(sweep.params)
        if self._dispatcher is None:
            self._has_threads, self._size = job.threads, size
            cluster = connect(placement, threads=job.threads, workers=size)
            self._dispatcher = Dispatcher(self._stack.enter_context(cluster), self._tick)
        return self._dispatcher

    def workers(self) -> "Workers | None":
        """What was last seen of the workers, if there is a cluster."""
        dispatcher = self._dispatcher
        return dispatcher.workers if dispatcher else None

    def close(self) -> None:
        """Let go of the cluster, and shut it down if it was started here."""
        self._stack.close()
        self._dispatcher = None

    @contextlib.contextmanager
    def ticking(self, ticker: Callable[[], None]) -> Iterator[None]:
        """Have `ticker` called several times a second while the block waits on the cluster."""
        self._tickers.append(ticker)
        try:
            yield
        finally:
            self._tickers.remove(ticker)

    def _tick(self) -> None:
        for ticker in self._tickers:
            ticker()
