"""The `dominosweep` command: its verbs, its exit status, and what a signal does."""

import atexit
import contextlib
import io
import logging
import os
import signal
import sys
import threading
from importlib import metadata
from typing import Annotated, NoReturn

import typer

from dominosweep.pipeline.cli import (
    collector,
    find,
    jobs,
    merge,
    options,
    plan,
    query,
    report,
    reproduce,
    run,
    status,
    summary,
    verify,
)
from dominosweep.pipeline.errors import SweepError, cause, note

INTERRUPTED = 130
_GRACE_SECONDS = 20

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for _command in (
    run.run,
    plan.plan,
    jobs.jobs,
    status.status,
    summary.summary,
    query.query,
    find.find,
    verify.verify,
    merge.merge,
    report.report,
    reproduce.reproduce,
):
    app.command()(_command)

_interrupted = threading.Event()
_said = threading.Lock()


@app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
def _top(
    context: typer.Context,
    results: options.Results = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Exhaustive domino combinatorics: exact sweeps on Dask, stored as Parquet.

    Start with: dominosweep run boards rows=4 cols=4
    """
    if results is not None:
        os.environ["DOMINOSWEEP_RESULTS"] = results
    if version:
        from dominosweep.pipeline.jobcode.registry import release

        print(release())
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def _on_signal(number: int, frame: object) -> None:
    """Unwind, so that a cluster is shut down; leave at once if asked twice or if that stalls.

    Leaving at any moment is safe, because a run's files are its only state.
    """
    if _interrupted.is_set():
        _abandon()
    _interrupted.set()
    # Compiled code may swallow the exception, or a job may not come to the end of its batch.
    watchdog = threading.Timer(_GRACE_SECONDS, _abandon)
    watchdog.daemon = True
    watchdog.start()
    raise KeyboardInterrupt


def _say_interrupted() -> None:
    if _said.acquire(blocking=False):
        show_cursor = "\x1b[?25h\n" if os.isatty(2) else ""
        advice = " Finished parts are kept; the same command resumes." if "run" in sys.argv else ""
        with contextlib.suppress(OSError):
            os.write(2, f"{show_cursor}Interrupted.{advice}\n".encode())


def _abandon() -> NoReturn:
    _say_interrupted()
    os._exit(INTERRUPTED)


def _add_family_commands() -> None:
    """Each entry point in the group is a Typer application that imports little."""
    for entry in metadata.entry_points(group="dominosweep.commands"):
        try:
            app.add_typer(entry.load(), name=entry.name)
        except Exception as error:
            note(f"Cannot load the command {entry.name!r} ({entry.value}): {cause(error)}")


def _invoke() -> int:
    _add_family_commands()
    try:
        status = app(prog_name="dominosweep", standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except typer.TyperException as error:
        message, status = f"{error.format_message()} See --help.", 2
    except SweepError as error:
        message, status = str(error), error.exit_status
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit would fail again.
        if isinstance(error, BrokenPipeError):
            return 1
        message, status = f"{cause(error)}{f': {error.filename}' if error.filename else ''}.", 1
    if not _interrupted.is_set():
        print(f"Error: {message}", file=sys.stderr)
    return int(status)


def main() -> NoReturn:
    """Run the command line, and exit."""
    status = 1

    @atexit.register
    def leave() -> None:
        """The last exit handler. Python's teardown is slow, and Arrow's threads can abort it."""
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status)

    collector.relax()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _on_signal)
    if not os.environ.get("DOMINOSWEEP_DASK_LOGS"):
        # What matters in Dask's logs reaches the user as one of our own messages.
        for name in ("distributed", "dask_jobqueue", "tornado", "asyncio", "bokeh"):
            os.environ.setdefault(f"DASK_LOGGING__{name.upper()}", "critical")
            logging.getLogger(name).setLevel(logging.CRITICAL)
        for name in ("distributed.client", "distributed.gc", "tornado.application"):
            logging.getLogger(name).disabled = True  # Dask gives these levels of their own.
    try:
        status = _invoke()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
    except BaseException:  # Libraries turn a KeyboardInterrupt into errors of their own.
        if not _interrupted.is_set():
            raise
    if _interrupted.is_set():
        _say_interrupted()
        status = INTERRUPTED
    sys.exit(status)
