"""Reading a text file however its editor saved it."""

import codecs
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


def read_text(name: str, max_bytes: int = MAX_BYTES) -> str:
    """The text of a small file, or of standard input for `-`, with plain newlines."""
    try:
        if name == "-":
            data = sys.stdin.buffer.read(max_bytes + 1)
        else:
            with user_path(name).open("rb") as file:
                data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {cause(error)}.") from None
    if len(data) > max_bytes:
        raise BadInput(f"{name} is larger than the limit of {max_bytes:,} bytes.")
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise BadInput(f"{name}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_with(
    parse: Callable[[str], T], file: str | os.PathLike[str], max_bytes: int = MAX_BYTES
) -> T:
    """What `parse` makes of a file's text. A complaint of its gets the file's name."""
    name = os.fspath(file)
    text = read_text(name, max_bytes)
    if len(text) > _SLOW_TO_READ:
        note(f"Reading {len(text) // 10**6} million characters, which takes some seconds.")
    try:
        return parse(text)
    except BadInput as error:
        raise BadInput(f"{'Standard input' if name == '-' else name}: {error}") from None


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"
