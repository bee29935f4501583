"""CSV and JSON Lines files of any length: one pass finds the columns, then any row can be read.

The pass leaves marks in the file from which reading can start, so memory never follows its size.
"""

import contextlib
import csv
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypedDict

from dominosweep.pipeline.contract import Column
from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.files.cell_types import Survey, convert
from dominosweep.pipeline.wording import counted, parse_digits

_CHUNK_ROWS = 1 << 12
_MOST_MARKS = 512
_LONGEST_LINE = 1 << 24
_JSON = json.JSONDecoder(parse_int=parse_digits)


class Layout(TypedDict):
    """How to read a file again, as plain data."""

    encoding: str
    delimiter: str
    """Empty for JSON Lines."""
    padded: bool
    """Whether spaces follow the delimiters."""
    names: list[str]
    """As the file spells them."""
    stride: int
    marks: list[str]
    """The position of every `stride`-th row, from `tell`, which may pass 64 bits."""


@dataclass
class _Reader:
    """Yields a file's rows from where it stands, each with the number of its last line."""

    file: IO[str]
    layout: Layout
    line: int = 0
    """How many lines come before."""
    rows: Iterator[tuple[int, Sequence[Any]]] = field(init=False)

    def __post_init__(self) -> None:
        self.rows = self._csv_rows() if self.layout["delimiter"] else self._json_rows()

    def _lines(self) -> Iterator[str]:
        """Iterating over the file itself would disable `tell`. No form takes a line cut short."""
        return iter(partial(self.file.readline, _LONGEST_LINE), "")

    def _csv_rows(self) -> Iterator[tuple[int, Sequence[str]]]:
        layout, names, ended = self.layout, self.layout["names"], self.line
        options: Any = {"delimiter": layout["delimiter"], "skipinitialspace": layout["padded"]}
        reader = csv.reader(self._lines(), strict=True, **options)
        try:
            for cells in reader:
                ended, width = self.line + reader.line_num, len(names) or len(cells)
                if not (cells and (cells[0].strip() or "".join(cells).strip())):
                    continue
                if len(cells) != width:
                    if len(cells) < width or "".join(cells[width:]).strip():
                        raise BadInput(
                            f"line {ended} has {counted(len(cells), 'value')}, "
                            f"but the first line, which must be the header, has {width}."
                        )
                    del cells[width:]
                yield ended, cells
        except csv.Error as error:
            raise BadInput(f"line {ended + 1}: {error}. Check its quotation marks.") from None

    def _json_rows(self) -> Iterator[tuple[int, Sequence[Any]]]:
        names = self.layout["names"]
        for line, text in enumerate(self._lines(), self.line + 1):
            if text.isspace():
                continue
            try:
                row = _JSON.decode(text)
            except (ValueError, RecursionError):
                row = None
            if not (isinstance(row, dict) and row):
                raise BadInput(f'line {line} is not one JSON object, such as {{"n": 5}}.')
            names += [] if names else row
            if row.keys() != set(names):
                raise BadInput(f"line {line} has the keys {[*row]}, but the first has {names}.")
            yield line, [row[name] for name in names]


@contextlib.contextmanager
def _opened(path: Path, encoding: str) -> Iterator[IO[str]]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except UnicodeDecodeError:
        with path.open(encoding=encoding, errors="replace") as file:
            line = next((n for n, text in enumerate(file, 1) if "\ufffd" in text), 1)
        raise BadInput(f"line {line}: this is not UTF-8 text. Save it as CSV UTF-8.") from None


def _begin(file: IO[str], encoding: str) -> _Reader:
    """A reader that stands at the first row, with the names known if the file is CSV."""
    start, skipped, declared = file.tell(), 0, None
    while text := file.readline(_LONGEST_LINE):
        if match := re.fullmatch(r'"?sep=(.)"?[,;\t]*', text.strip("\r\n")):  # Excel's hint.
            declared = match[1]
        elif text.strip(",;\t\r\n "):
            break
        start, skipped = file.tell(), skipped + 1
    file.seek(start)
    if text.lstrip().startswith("["):
        raise BadInput("this is a JSON list. Write one object to a line, as JSON Lines.")
    unquoted = re.sub(r'"[^"]*"', "x", text.strip(" \r\n"))
    delimiter = "" if text.lstrip().startswith("{") else declared or max(",;\t", key=unquoted.count)
    padded = bool(delimiter) and f"{delimiter} " in unquoted
    layout = Layout(
        encoding=encoding,
        delimiter=delimiter,
        padded=padded,
        names=[],
        stride=_CHUNK_ROWS,
        marks=[],
    )
    reader = _Reader(file, layout, skipped)
    if delimiter:
        layout["names"] += [name.strip() for name in next(reader.rows, (0, ()))[1]]
        while layout["names"] and not layout["names"][-1]:
            layout["names"].pop()
    return reader


def survey(path: Path) -> tuple[Layout, int, list[Survey]]:
    """Read the whole file. Return its layout, its number of rows, and what each column holds."""
    with path.open("rb") as head:
        encoding = json.detect_encoding(head.read(4))
    with _opened(path, encoding) as file:
        reader = _begin(file, encoding)
        layout, rows = reader.layout, 0
        surveys: list[Survey] = []
        while True:
            mark = str(file.tell())
            if not (chunk := list(islice(reader.rows, _CHUNK_ROWS))):
                return layout, rows, surveys
            if rows % layout["stride"] == 0:
                layout["marks"].append(mark)
            if len(layout["marks"]) > _MOST_MARKS:
                layout["marks"], layout["stride"] = layout["marks"][::2], 2 * layout["stride"]
            surveys = surveys or [Survey(name, layout["delimiter"]) for name in layout["names"]]
            lines, cells = zip(*chunk, strict=True)
            for each, values in zip(surveys, zip(*cells, strict=True), strict=True):
                each.add(values, lines)
            rows += len(chunk)


def read_rows(
    path: Path, layout: Layout, columns: Sequence[Column], start: int, stop: int
) -> Iterator[dict[str, list[Any]]]:
    """Batches of the rows in `range(start, stop)` of a file that `survey` has read."""
    mark, skipped = divmod(start, layout["stride"])
    with _opened(path, layout["encoding"]) as file:
        file.seek(int(layout["marks"][mark]))
        rows = islice(_Reader(file, layout).rows, skipped, skipped + stop - start)
        while chunk := [cells for _, cells in islice(rows, _CHUNK_ROWS)]:
            yield {
                column.name: convert(values, column.type) if layout["delimiter"] else list(values)
                for column, values in zip(columns, zip(*chunk, strict=True), strict=True)
            }
