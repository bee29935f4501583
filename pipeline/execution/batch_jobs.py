"""Keeping a fixed number of batch jobs alive under dask-jobqueue.

Dask's own `scale` never replaces a job, and `adapt` misses those with several processes and
those that end before their worker connects.
"""

import subprocess
import time
from dataclasses import dataclass, field
from typing import Any

from dominosweep.pipeline.errors import RunFailed, note
from dominosweep.pipeline.wording import counted

_RESTART_SECONDS = 30  # Long enough for a crashed worker to be restarted within its job.
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 2.0, 60.0
_FALSE_STARTS = 3


@dataclass
class BatchJobs:
    """The jobs of one dask-jobqueue cluster."""

    cluster: Any
    wanted: int

    _last_seen: dict[str, float] = field(default_factory=dict)
    _false_starts: int = 0
    _poll_at: float = 0
    _poll_seconds: float = _FIRST_POLL_SECONDS

    def submit(self, replacing: tuple[str, ...] = ()) -> None:
        """Cancel some jobs, and submit as many as are lacking. A refusal is raised."""

        async def change() -> None:
            if replacing:
                await self.cluster.scale_down(replacing)
            self.cluster.scale(jobs=self.wanted)
            await self.cluster

        try:
            self.cluster.sync(change)
        except (OSError, RuntimeError, ValueError) as error:
            reason = " ".join(str(error).rpartition("stderr:")[2].split()).rstrip(".")
            raise RunFailed(f"The batch system took no job: {reason}.") from error

    def supervise(self) -> None:
        """Replace each job that has ended, and give up if they keep ending with no worker."""
        now = time.monotonic()
        idle = self.cluster.sync(self._idle_jobs, now)
        ended = {name for name in idle if now - self._last_seen.get(name, now) > _RESTART_SECONDS}
        if not idle:
            self._poll_at, self._poll_seconds = now, _FIRST_POLL_SECONDS
        elif now >= self._poll_at + self._poll_seconds:
            # A long queue is asked about less and less often.
            self._poll_at, self._poll_seconds = (
                now,
                min(self._poll_seconds * 1.25, _LAST_POLL_SECONDS),
            )
            queued = self._queued()
            ended |= {
                n for n, id in idle.items() if not id or (queued is not None and id not in queued)
            }
        if not ended:
            return
        self._false_starts += len(ended - set(self._last_seen))
        if self._false_starts >= _FALSE_STARTS * self.wanted and len(idle) >= self.wanted:
            raise RunFailed(
                f"{counted(self._false_starts, 'batch job')} ended before any worker connected. "
                "Read their logs, and check the profile's python, prologue and interface."
            )
        note(f"Replacing {counted(len(ended), 'batch job')} that ended.")
        try:
            self.submit(replacing=tuple(ended))
        except RunFailed as error:
            note(f"{error} It will be asked again.")

    async def _idle_jobs(self, now: float) -> dict[str, str | None]:
        """The batch system's id of each job that has no worker, by the job's name."""
        workers = {str(worker.name) for worker in self.cluster.scheduler.workers.values()}
        idle = {}
        for name, spec in self.cluster.worker_spec.items():
            if workers.isdisjoint(f"{name}{suffix}" for suffix in spec.get("group", [""])):
                idle[name] = getattr(self.cluster.workers.get(name), "job_id", None)
                continue
            if name not in self._last_seen:
                self._false_starts = 0
            self._last_seen[name] = now
        return idle

    def _queued(self) -> set[str] | None:
        """The user's pending and running jobs, where the batch system is Slurm and answers."""
        if self.cluster.job_cls.submit_command != "sbatch":
            return None
        command = ["squeue", "--me", "--all", "--noheader", "--format=%A"]
        try:
            listing = subprocess.run(
                command, capture_output=True, text=True, timeout=30, check=True
            )
        except (OSError, subprocess.SubprocessError):
            return None
        return set(listing.stdout.split())
