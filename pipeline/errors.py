"""The errors that users see as a short message, and the notes that go to standard error."""

import contextlib
import difflib
import logging
import re
from collections.abc import Iterable, Iterator, Sequence


class SweepError(Exception):
    """Base of every error that dominosweep raises on purpose."""

    exit_status = 1


class BadInput(SweepError, ValueError):
    """Something that was asked for makes no sense, or is past a limit."""

    exit_status = 2


class Unworkable(BadInput):
    """A job has found, once at work, that its run can never finish. No other part is tried."""


class RunFailed(SweepError):
    """The work could not be done. Finished parts are kept."""


class SourceChanged(RunFailed):
    """The run or file whose rows are the items is no longer as the run began with it."""

    def __init__(self, source: str, problem: str = "") -> None:
        remedy = "Restore it where every worker can read it, or start again with --fresh."
        super().__init__(f"The input {source} {problem}. {remedy}" if problem else source)


class Unfinished(SweepError):
    """An answer was asked of a run that lacks some parts."""


_KEYWORDS = {
    "--fresh": "fresh=True",
    "--allow-code-change": "allow_code_change=True",
    "--partial": "partial=True",
    "--figure": "figure=",
    "--from": "from_=",
    "--add": "add=",
    "--part-size": "part_size=",
    "--part-timeout": "part_timeout=",
    **{
        f"--{name}": f"{name}="
        for name in ("out", "keep", "results", "workers", "shard", "scheduler", "cluster")
    },
}
# A command to paste keeps its flags.
_FLAG_OR_COMMAND = re.compile(r"dominosweep (?:run|verify|status|merge|stop) .*|--[a-z-]+")


@contextlib.contextmanager
def in_python_words() -> Iterator[None]:
    """Make an error raised in the block name keyword arguments in place of the command's flags."""
    try:
        yield
    except SweepError as error:
        text = _FLAG_OR_COMMAND.sub(lambda found: _KEYWORDS.get(found[0], found[0]), str(error))
        error.args = (
            re.sub(r"\b(workers|shard|scheduler|part_size|part_timeout)= (?=\S+:)", r"\1=", text),
        )
        raise


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    logging.getLogger("dominosweep").warning("%s", message)


def suggest(word: str, known: Iterable[str]) -> str:
    """` Did you mean 'x'?` for the known word nearest to `word`, or nothing."""
    by_lower = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""


def cause(error: BaseException) -> str:
    """One line that says what went wrong."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few names, safe to print, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
