"""How commands print."""

import contextlib
import io
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TextIO

from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.files.text_file import user_path


def print_json(value: Any) -> None:
    """Print one JSON object. JSON has no NaN or infinity, so those become null."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=2))


def print_columns(lines: Sequence[Sequence[str]], right: Sequence[int] = ()) -> None:
    """Print indented, aligned columns. One very long cell does not widen the rest."""
    widths = [
        max((len(cell) for cell in column if len(cell) <= 52), default=0)
        for column in zip(*lines, strict=True)
    ]
    for line in lines:
        cells = (
            cell.rjust(width) if index in right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print(f"  {'  '.join(cells)}".rstrip())


def command_line(*words: str) -> str:
    """A command that the user can paste, even if dominosweep is not on their PATH."""
    program = [sys.argv[0]]
    if Path(sys.argv[0]).suffix == ".py":
        program = [sys.executable, "-m", "dominosweep"]
    elif shutil.which("dominosweep"):
        program = ["dominosweep"]
    return shlex.join([*program, *words])


@contextlib.contextmanager
def results_only() -> Iterator[None]:
    """Send what a job prints, here or in a worker process, to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def output_path(output: str, *suffixes: str) -> Path:
    """The file named by --output, checked before the work. It must end in a suffix, if given."""
    path = user_path(output)
    if (
        (suffixes and path.suffix.lower() not in suffixes)
        or path.is_dir()
        or not path.parent.is_dir()
    ):
        kind = f"{' or '.join(suffixes)} file".lstrip()
        raise BadInput(f"--output {output}: name a {kind} in a folder that exists.")
    return path


def replacing(path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
    """A file that is replaced only by a whole one."""
    from dominosweep.pipeline.files.storage import DiskStore

    path = path.resolve() if path.is_symlink() else path
    return DiskStore(path.parent).writing(path.name)


@contextlib.contextmanager
def destination(output: str | None) -> Iterator[TextIO]:
    """Standard output, or a file that is replaced only by a whole answer."""
    if output in (None, "-", "/dev/stdout"):
        yield sys.stdout
        return
    path = output_path(output or "")
    if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
        return
    with replacing(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        yield text
        text.detach()
