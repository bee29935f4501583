"""Handing sweeps to a client that outlives this process: in the background, or as a batch job."""

import contextlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, cause, note
from dominosweep.pipeline.execution.client_jobs import PROGRAM, ClientJobs, private_folder
from dominosweep.pipeline.execution.clusters.profile import Profile, read_profile
from dominosweep.pipeline.execution.janitor import Janitor
from dominosweep.pipeline.execution.live import live_clients
from dominosweep.pipeline.execution.runner import Runner
from dominosweep.pipeline.files.disk_calls import new_file
from dominosweep.pipeline.jobcode import loading
from dominosweep.pipeline.runs.activity import Activity, activities
from dominosweep.pipeline.runs.folder import HISTORY
from dominosweep.pipeline.runs.manifest import fenced, read_manifest
from dominosweep.pipeline.runs.stored import BoundJob
from dominosweep.pipeline.sweeps.sweep import Sweep


@dataclass(frozen=True)
class Handover:
    """All that a detached client is told. Jobs travel as they do to workers."""

    client: Activity
    runner: dict[str, Any]
    """The arguments of its `Runner`."""
    profile: Profile | None
    """Set if the client is a chain of batch jobs."""
    bare_sweeps: list[tuple[Sweep, loading.PackedJob]]
    log_number: int
    """The sweep whose run gets the log."""
    folder: Path
    search_path: list[str]

    def save(self) -> None:
        """Put it in the client's private folder, whole or not at all."""
        draft = private_folder(self.client.client) / "draft"
        with new_file(draft, sync=True) as file:
            pickle.dump(self, file)
        draft.replace(draft.with_name("handover"))

    def sweeps(self) -> list[Sweep]:
        """The sweeps, with their jobs loaded in this process."""
        os.chdir(self.folder)
        sys.path[:] = dict.fromkeys([*self.search_path, *sys.path])
        found = []
        for bare, packed in self.bare_sweeps:
            bound = BoundJob.of(loading.unpack(packed), bare.manifest)
            loaded = loading.LoadedJob(bound.job, packed)
            found.append(replace(bare, job=bound.job, params=bound.params, loaded=loaded))
        return found

    def mark_queued(self, job_id: str | None) -> None:
        """Tell the runs that this batch job will work on them; for None, that no more will."""
        assert self.profile is not None
        record = self.client.model_copy(update={"batch_job": job_id or ""})
        wait = self.runner["placement"].wait_seconds or self.profile.wait_seconds
        for sweep, _ in self.bare_sweeps:
            with contextlib.suppress(SweepError):
                manifest = read_manifest(sweep.store)
                if manifest is not None and "finished" not in manifest.provenance:
                    record.save(fenced(sweep.store, manifest), wait if job_id else 0)


def detach_if_asked(runner: Runner, sweeps: Sequence[Sweep]) -> bool:
    """If a sweep's settings say so, start a client for them all, and wait until it is under way.

    Return whether such a client is now at work. None is, if all the runs are finished already.
    """
    placement = runner.placement
    if not any(sweep.settings.get("detach") for sweep in sweeps):
        return False
    if placement.client is not None:
        raise BadInput("A client cannot be handed to another process. Give its scheduler instead.")
    runs = [runner.check(sweep) for sweep in sweeps]
    unfinished = [n for n, run in enumerate(runs) if run is None or not run.inventory.complete]
    if not unfinished:
        return False
    stores = [sweeps[number].store for number in unfinished]
    may_be_running = runner.shard is None and all(runs[number] for number in unfinished)
    if may_be_running and all(live_clients(activities(store)) for store in stores):
        note(f"{stores[0].shown} is running already. To change how, stop it first.")
        return True
    profile = read_profile(placement.profile) if placement.profile else None
    profile = profile if profile is not None and profile.is_batch else None
    client = runner.activity(sweeps[0])
    client.log = f"{stores[0].shown}/{HISTORY}/{client.client}.log"
    none = cast(Any, None)
    handover = Handover(
        client=client,
        runner={
            "command": runner.command,
            "placement": placement,
            "shard": runner.shard,
            "fresh": runner.fresh and profile is None,
            "allow_code_change": runner.allow_code_change,
        },
        profile=profile,
        bare_sweeps=[
            (replace(s, job=none, params=none, loaded=none), s.loaded.packed) for s in sweeps
        ],
        log_number=unfinished[0],
        folder=Path.cwd(),
        search_path=[str(Path(entry).absolute()) for entry in sys.path],
    )
    with _private_folder_kept_on_success(client.client) as folder:
        if profile is None:
            handover.save()
            _in_background(folder, show_log=runner.progress)
        else:
            _as_batch_job(handover, folder, runner, [sweeps[number] for number in unfinished])
    return True


@contextlib.contextmanager
def _private_folder_kept_on_success(client: str) -> Iterator[Path]:
    folder = private_folder(client)
    try:
        folder.mkdir(mode=0o700, parents=True)
        yield folder
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise RunFailed(f"Cannot detach, since {folder} is needed: {cause(error)}.") from None
        raise


def _as_batch_job(handover: Handover, folder: Path, runner: Runner, sweeps: list[Sweep]) -> None:
    """Nothing is written or deleted until the batch system has taken the job."""
    from dominosweep.pipeline.execution.clusters.batch_script import batch_script

    assert handover.profile is not None
    batch_script(handover.profile, threads=True)  # Refuses bad options now, and not in the job.
    with contextlib.closing(Janitor()) as janitor:
        job_id = str(ClientJobs(folder).submit(handover.profile, janitor))
        runner.begin_without_workers(sweeps)
        handover.mark_queued(job_id)
        handover.save()  # The job waits for this.
        janitor.forget(job_id)


def _in_background(folder: Path, *, show_log: bool) -> None:
    """The client answers with one line of JSON: null once it is under way, or else its error."""
    with (folder / "log").open("ab") as log, (folder / "log").open(errors="replace") as so_far:
        process = subprocess.Popen(
            [sys.executable, *PROGRAM, str(folder)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
        answer: Future[bytes] = Future()

        def listen() -> None:
            assert process.stdout is not None
            with process.stdout:
                answer.set_result(process.stdout.readline())
            process.wait()

        threading.Thread(target=listen, daemon=True).start()
        try:
            while not answer.done():
                with contextlib.suppress(TimeoutError):
                    answer.result(0.5)
                if show_log and not answer.done():
                    print(so_far.read(), end="", file=sys.stderr, flush=True)
        except BaseException:
            process.terminate()
            raise
        if not answer.result():
            raise RunFailed(f"The client died as it started. {so_far.read().strip()}".strip())
    if error := json.loads(answer.result()):
        raise (BadInput if error["status"] == BadInput.exit_status else RunFailed)(error["text"])
