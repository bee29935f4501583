"""Reading a text file however its editor saved it."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from dominosweep.pipeline.errors import BadInput, cause, note

T = TypeVar("T")

MAX_BYTES = 1_000_000
_SLOW_TO_READ = 20_000_000


def user_path(text: str) -> Path:
    """A path as typed. A leading ~ that names nobody's home is an ordinary character."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def file_name(file: object) -> str:
    """The name in a Python function's argument, which must be a string or a path."""
    if not isinstance(file, str | os.PathLike):
        raise BadInput(f"{file!r:.60} is not a file's name. Give a string or a Path.")
    return os.fsdecode(file)


def read_text(name: str, max_bytes: int = MAX_BYTES) -> str:
    """The text of a small file, or of standard input for `-`, with plain newlines."""
    if name == "-" and (sys.stdin is None or sys.stdin.closed):
        raise BadInput("Standard input is closed. Name a file in place of -.")
    try:
        if name == "-":
            data = sys.stdin.buffer.read(max_bytes + 1)
        else:
            with user_path(name).open("rb") as file:
                data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot read {name}: {cause(error)}.") from None
    if len(data) > max_bytes:
        raise BadInput(f"{name} is larger than the limit of {max_bytes:,} bytes.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise BadInput(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_with(
    parse: Callable[[str], T], file: str | os.PathLike[str], max_bytes: int = MAX_BYTES
) -> T:
    """What `parse` makes of a file's text. The file's name is put before any `BadInput`."""
    name = file_name(file)
    text = read_text(name, max_bytes)
    if len(text) > _SLOW_TO_READ:
        note(f"Reading {len(text) // 10**6} million characters, which takes some seconds.")
    try:
        return parse(text)
    except BadInput as error:
        raise BadInput(f"{'Standard input' if name == '-' else name}: {error}") from None
