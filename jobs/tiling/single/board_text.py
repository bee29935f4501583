"""Reading a board from a grid of marks, however it was typed or saved."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dominosweep.jobs.tiling.single.board import Board, check_area
from dominosweep.pipeline.errors import BadInput

Line = tuple[int, str]
"""A line's number in the file, and its text."""

_SEPARATORS = ",;\t"
_WORDS = {"true": "1", "false": "0", "none": "", "null": ""}
_CELL_MARKS, _HOLE_MARKS = "1o\u25a0\u2588", "0._-\u00b7\u25a1"
_SIZE = re.compile(r'\s*"?(\d{1,9})"?\s*[\s,;x\u00d7]\s*"?(\d{1,9})"?[\s,;"]*', re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """A board, and in words how the text was understood."""

    board: Board
    explanation: str


def parse(text: str, cells: str | None = None) -> Reading:
    """Read a grid or a nested JSON list. `cells` names the marks that are cells."""
    plain = unicodedata.normalize("NFKC", re.sub("[\u200b\ufeff\ufe0f\x1a]", "", text))
    plain = re.sub(r"(?m)^ *```.*$", "", plain)
    if start := re.search(r'(?m)^[ \t]*\[\s*[\["]', plain):
        return from_rows(_json_rows(plain, start.start()), cells)
    lines = _trimmed([(number, line.rstrip()) for number, line in enumerate(plain.splitlines(), 1)])
    remarks, size = [], None
    while len(lines) > 1:
        number, line = lines[0]
        if size is None and (size := _size_in(line, lines[1:])):
            pass
        elif _is_title(line, lines[-1][1], cells):
            remarks.append(f"line {number} as a title")
        else:
            break
        lines = _trimmed(lines[1:])
    rows, spaced = _split(lines)
    remarks += ["single spaces as separators"] * spaced
    return _interpret(rows, cells, size, remarks)


def _json_rows(text: str, start: int) -> Any:
    body = "\n" * text.count("\n", 0, start) + text[start:].lower()
    try:
        return json.loads(re.sub(r",(\s*\])", r"\1", body))
    except json.JSONDecodeError as error:
        raise BadInput(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise BadInput("The JSON is not a list of rows of marks.") from None


def from_rows(rows: Iterable[Iterable[object]], cells: str | None = None) -> Reading:
    """Read rows of marks or truth values. In a table of numbers, 0 is always a hole."""
    try:
        grid = [(n, [_mark(str(each)) for each in row]) for n, row in enumerate(rows, 1)]
    except TypeError:
        raise BadInput("A board is a list of rows, each a list of marks such as 1 and 0.") from None
    is_binary = all(mark in ("0", "1") for _, row in grid for mark in row)
    return _interpret(grid, cells or ("1" if is_binary else None), None, [])


def _mark(field: str) -> str:
    mark = field.strip().strip('"').strip().lower()
    number = re.fullmatch(r"([01])(\.0+(e[-+]?0+)?|e[-+]?0+)", mark)
    return number[1] if number else _WORDS.get(mark, mark)


def _is_blank(line: str) -> bool:
    return not line.strip(f' "{_SEPARATORS}')


def _trimmed(lines: list[Line]) -> list[Line]:
    filled = [index for index, (_, line) in enumerate(lines) if not _is_blank(line)]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _size_in(line: str, rest: list[Line]) -> tuple[int, int] | None:
    """The size that a line announces, unless it could as well be a row of the grid."""
    match = _SIZE.fullmatch(line)
    if match is None:
        return None
    is_row = {match[1], match[2]} <= {"0", "1"} and re.search("[01]", rest[-1][1])
    return None if is_row else (int(match[1]), int(match[2]))


def _is_title(line: str, last: str, cells: str | None) -> bool:
    """Whether the line is words, rather than a row of the grid with a slip in it."""
    words, row = (list(map(_mark, re.findall(r"[^\s,;]+", each))) for each in (line, last))
    usual = set("".join(row))
    shared = sum(len(word) for word in words if set(word) <= usual)
    if len(words) == 1:
        shared = sum(mark in usual for mark in words[0]) * (len(words[0]) <= 2 * len("".join(row)))
    if 2 * shared >= len("".join(row)) and (len(words) > 1 or 2 * shared >= len(words[0])):
        return False
    text = re.sub(r"true|false", "", line.lower())
    marks = set(text) - set(f' "{_SEPARATORS}')
    foreign = {mark for mark in marks if mark.isalnum()} - set("01ox" + (cells or "").lower())
    return len(foreign) >= 2 and len(marks) >= 3


def _split(lines: list[Line]) -> tuple[list[tuple[int, list[str]]], bool]:
    """The marks of each row, a blank being ""; and whether reading spaces took a guess."""
    if all(re.fullmatch(r'("[^"]*"|[^",;\t]{2,})?[,;\t]*', line) for _, line in lines):
        # A spreadsheet with each row of the board in one field.
        lines = [(number, line.rstrip(_SEPARATORS).strip('"')) for number, line in lines]
    for separator in _SEPARATORS:
        if any(separator in line for _, line in lines):
            return [(n, list(map(_mark, line.split(separator)))) for n, line in lines], False
    if all(_mark(word) in ("0", "1") for _, line in lines for word in line.split()) and any(
        len(word) > 1 for _, line in lines for word in line.split()
    ):
        return [(number, list(map(_mark, line.split()))) for number, line in lines], False
    places = {place for _, line in lines for place, mark in enumerate(line) if mark != " "}
    indent, step, guessed = min(places, default=0), 1, False
    if not any(re.search(r"\S\S", line) for _, line in lines):
        step = math.gcd(*(place - indent for place in places)) or 1
        crowded = [number for number, line in lines if len(line.split()) > 1]
        if len({mark for _, line in lines for mark in line.lower().split()}) > 1:
            if step == 1:
                return [(number, line.lower().split()) for number, line in lines], False
        elif step % 2 == 0:
            step, guessed = 2, True
        elif crowded:
            raise BadInput(
                f"Line {crowded[0]}: the spaces could be separators or holes. "
                "Line the columns up, or write the holes with a mark of their own."
            )
        else:
            step = 1
    return [
        (n, [mark.strip().lower() for mark in line[indent::step]]) for n, line in lines
    ], guessed


def _interpret(
    rows: list[tuple[int, list[str]]],
    cells: str | None,
    size: tuple[int, int] | None,
    remarks: list[str],
) -> Reading:
    counts = Counter(mark for _, row in rows for mark in row if mark)
    if not counts:
        raise BadInput("There is no board: it has no marks.")
    chosen = _cell_marks(rows, counts, cells)
    blank = [number for number, row in rows if not any(row)]
    if blank and len(counts) > 1 and (size is None or size[0] != len(rows)):
        raise BadInput(f"Line {blank[0]} is blank. Delete it, or fill it with holes.")
    if blank:
        remarks.append(f"the blank line {blank[0]} as a row of holes")
    gaps = [number for number, row in rows if "" in row and any(row[row.index("") :])]
    if gaps and len(counts) > 1:
        remarks.append(f"blanks as holes (first on line {gaps[0]})")
    height = len(rows)
    width = max(place + 1 for _, row in rows for place, mark in enumerate(row) if mark)
    if size is not None:
        if size[0] != height:
            raise BadInput(f"{size[0]} rows were announced and {height} found.")
        if size[1] < width or (size[1] > width and len(counts) > 1):
            raise BadInput(f"{size[1]} columns were announced and {width} found.")
        width = size[1]
    check_area(height, width, 256, "any board")
    present = frozenset(
        (index, col)
        for index, (_, row) in enumerate(rows)
        for col, mark in enumerate(row)
        if mark in chosen
    )
    holes = " and ".join(repr(mark) for mark in counts if mark not in chosen)
    parts = [f"{' and '.join(map(repr, sorted(chosen)))} as a cell"]
    parts += [f"{holes} as a hole"] * bool(holes) + remarks
    explanation = f"Read {', '.join(parts)}: {height}x{width}, with {len(present):,} cells."
    return Reading(Board(height, width, present), explanation)


def _cell_marks(
    rows: list[tuple[int, list[str]]], counts: Counter[str], cells: str | None
) -> set[str]:
    def line_of(mark: str) -> int:
        return next(number for number, row in rows if mark in row)

    if words := [mark for mark in counts if len(mark) > 1]:
        raise BadInput(f"Line {line_of(words[0])}: {words[0][:30]!r} is not a single mark.")
    listed = " and ".join(map(repr, counts))
    if cells is not None:
        chosen = set(cells.lower()) - set(" ,")
        if not chosen or (chosen.isdisjoint(counts) and len(counts) > 1):
            raise BadInput(f"The cells were said to be {cells!r}, but the marks are {listed}.")
        return chosen
    if len(counts) > 2:
        rarest = min(counts, key=lambda mark: (mark in ".#x01o", counts[mark]))
        raise BadInput(
            f"Line {line_of(rarest)}: the mark {rarest!r} is one too many; a board has a mark for "
            "cells and one for holes. Correct it, or name the cells' marks with --cells."
        )
    if len(counts) == 1:
        return set(counts)
    if set(counts) in ({".", "#"}, {".", "x"}):
        return {"."}
    for cell, hole in (counts, reversed(counts)):
        if cell in _CELL_MARKS and hole in _HOLE_MARKS:
            return {cell}
    raise BadInput(f"The marks are {listed}. Say which is a cell with --cells.")
