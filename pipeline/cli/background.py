"""The program of a detached client. Its one argument is its private folder."""

import contextlib
import json
import os
import pickle
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from dominosweep.pipeline.cli import process
from dominosweep.pipeline.cli.run import run_and_print
from dominosweep.pipeline.errors import RunFailed, SweepError, note
from dominosweep.pipeline.execution.client_jobs import ClientJobs
from dominosweep.pipeline.execution.detach import Handover
from dominosweep.pipeline.execution.heartbeat import Stopped
from dominosweep.pipeline.execution.janitor import Janitor
from dominosweep.pipeline.execution.runner import Runner
from dominosweep.pipeline.files import progress
from dominosweep.pipeline.files.storage import DiskStore, Store
from dominosweep.pipeline.runs.folder import HISTORY, TALLY
from dominosweep.pipeline.runs.history import now
from dominosweep.pipeline.runs.manifest import fenced, read_manifest

_HANDOVER_SECONDS = 600
_FRUITLESS_JOBS = 5
_LINE_SECONDS = 60
_UPLOAD_SECONDS = 10
_UPLOADED_BYTES = 1 << 20


class _LogCopy:
    """Keeps a copy of this process's output in the run's folder, which may not exist at first."""

    def __init__(self, source: Path, store: Store, name: str) -> None:
        self._source, self._store, self._name = source.open("rb"), store, name
        self._copied, self._lock, self._is_started = 0, threading.Lock(), False

    def start(self) -> None:
        if not self._is_started and (manifest := read_manifest(self._store)):
            self._store, self._is_started = fenced(self._store, manifest), True
            self.copy()
            threading.Thread(target=self._keep_copying, daemon=True).start()

    def _keep_copying(self) -> None:
        while True:
            time.sleep(1 if isinstance(self._store, DiskStore) else _UPLOAD_SECONDS)
            self.copy()

    def copy(self) -> None:
        with self._lock, contextlib.suppress(SweepError, OSError):
            size = os.fstat(self._source.fileno()).st_size
            if not self._is_started or size == self._copied:
                return
            if isinstance(self._store, DiskStore):  # Appended to, so that `tail -f` works.
                self._store.guard()
                with (self._store.path / self._name).open("ab") as file:
                    self._source.seek(file.tell())
                    shutil.copyfileobj(self._source, file)
            else:
                self._source.seek(max(0, size - _UPLOADED_BYTES))
                self._store.write(self._name, self._source.read())
            self._copied = size


def _main() -> int:
    folder = Path(sys.argv[1])
    caller = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    progress.LINE_SECONDS = _LINE_SECONDS
    handover = _read_handover(folder)
    client = handover.client
    store = handover.bare_sweeps[handover.log_number][0].store
    log = _LogCopy(folder / "log", store, f"{HISTORY}/{client.client}.log")

    def answer(error: SweepError | None = None) -> None:
        """Tell the command that started this process, once, that it may return."""
        if handover.profile is None and not caller.closed:
            with contextlib.suppress(OSError), caller:
                fault = error and {"text": str(error), "status": error.exit_status}
                print(json.dumps(fault), file=caller)

    def on_start() -> None:
        process.collect_garbage_as_usual()
        log.start()
        answer()

    status = 0
    with contextlib.closing(Janitor()) as janitor:
        try:
            if handover.profile is None:
                janitor.delete_at_exit(str(folder))
            else:
                log.start()
            chain = _link_of_chain(handover, folder) if handover.profile else None
            with chain or contextlib.nullcontext():
                sweeps = handover.sweeps()
                sys.argv[:] = ["dominosweep", "run"]  # For the commands that messages suggest.
                runner = Runner(**handover.runner, on_start=on_start, detached=client)
                run_and_print(runner, sweeps, as_json=False)
            answer()
        except SweepError as error:
            answer(error)
            note(str(error) if isinstance(error, Stopped) else f"Error: {error}")
            status = error.exit_status
        except KeyboardInterrupt:
            note(f"Interrupted at {now()}.")
            raise
        except Exception:
            sys.excepthook(*sys.exc_info())
            status = 1
        finally:
            sys.stdout.flush()
            log.copy()
    return status


def _read_handover(folder: Path) -> Handover:
    """A batch job may start before the command that submitted it has made the runs."""
    deadline = time.monotonic() + _HANDOVER_SECONDS
    while not (folder / "handover").exists():
        if time.monotonic() > deadline or not folder.exists():
            raise RunFailed(f"{folder} holds no request. Batch jobs must see that folder.")
        time.sleep(0.2)
    handover: Handover = pickle.loads((folder / "handover").read_bytes())
    return handover


@contextlib.contextmanager
def _link_of_chain(handover: Handover, folder: Path) -> Iterator[None]:
    """Queue the next batch job, and cancel it again unless this one is cut short."""
    assert handover.profile is not None
    os.chdir(handover.folder)
    jobs, is_over = ClientJobs(folder), True
    this, _ = jobs.listed()[-1]
    following = None
    note(f"Batch job {this} began at {now()}.")
    try:
        _refuse_to_go_on(handover, folder)
        with contextlib.closing(Janitor()) as janitor:
            try:
                following = jobs.submit(handover.profile, janitor)
            except RunFailed as error:
                note(str(error))
            janitor.forget(following or "")
        if following is None:
            note("No job will follow this one. Resume the run if it reaches its walltime.")
        handover.mark_queued(following)
        yield
    except BaseException as error:
        is_cut_short = process.was_interrupted() or not isinstance(error, SweepError)
        is_over = not (is_cut_short and folder.exists())  # `stop` deletes the folder.
        raise
    finally:
        if is_over or following is None:
            jobs.end(sparing=this)
        handover.mark_queued(None if is_over else following)


def _refuse_to_go_on(handover: Handover, folder: Path) -> None:
    """Raise if a stop was asked for while the job waited, or if jobs keep ending with no part."""
    stores = [sweep.store for sweep, _ in handover.bare_sweeps]
    if any(store.read(handover.client.stop_file) is not None for store in stores):
        raise Stopped("It was stopped on request.")
    with (folder / "progress").open("a+") as file:
        print(sum(len(store.entries(TALLY)) for store in stores), file=file)
        file.seek(0)
        recent = file.read().split()[-_FRUITLESS_JOBS - 1 :]
    if len(recent) > _FRUITLESS_JOBS and len(set(recent)) == 1:
        raise RunFailed(
            f"{_FRUITLESS_JOBS} batch jobs of the client in a row ended with no part done. "
            "Give it more walltime or memory, under [client] in the profile."
        )


if __name__ == "__main__":
    process.run_and_exit(_main)
