"""Hands of tiles from text, and back. A hand is a list: tiles may repeat.

Every notation is tried on the whole text, and the text is refused if two of them read it
differently. Nothing that could be a tile is ever skipped.
"""

import contextlib
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from dominosweep.jobs.common.tiles import hand_marks as marks
from dominosweep.jobs.common.tiles.hand_marks import Stray, Tile, Value
from dominosweep.pipeline.errors import BadInput, note

__all__ = ["Tile", "Value", "format_hand", "format_value", "parse_hand", "parse_hands"]

_COMMENT = re.compile(r'^[ \t]*+(?:#(?:[ \t].*)?|```\w*|"?sep=[,;\t]"?[ \t,;]*)$', re.MULTILINE)
_LABEL = re.compile(r"\s*+[^\W\d][\w ']*+:[ \t]++(?=[^:]*$)")
_NAMED_NUMBER = re.compile(r"\s*+[^\W\d]++ *+[-:] *+\d++[\s,;]*+")
_FIRST_LINE = re.compile(r"""[\s,;]*+(["']?[^\W\d].*)\n?""")
_DELIMITER = re.compile("[,;\t]")
_COLUMN_NAME = (
    r"(?:(?:left|right|first|second|top|bottom|high|low|from|to|source|target|end|side|half|value"
    r"|pip|tile|domino|dominoe|hand|col|column)s?(?![a-z])[\W\d_]*+(?:[ab](?![a-z])[\W_]*+)?)"
)
_HEADER = re.compile(rf"\W*+(?:my )?{_COLUMN_NAME}+", re.IGNORECASE)
_LETTER_HEADER = re.compile(r"\W*+(?:a\W++b|x\W++y|u\W++v)\W*+", re.IGNORECASE)
_MOST_HEADINGS = 4


def parse_hand(text: str) -> list[Tile]:
    """The tiles in a text, all of which is one hand.

    >>> parse_hand("[1|2] [2|3]") == parse_hand("1-2, 2-3") == parse_hand("left,right\\n1,2\\n2,3")
    True
    """
    text = _COMMENT.sub("", marks.plain(text))
    if (data := _json(text)) is not None:
        return _json_hand(data)
    if not text.strip(" \t\n,;"):
        raise BadInput("there are no tiles. Write them like 1-2 2-3.")
    return _under_headings(text, _MOST_HEADINGS)


def parse_hands(text: str) -> list[list[Tile]]:
    """The hands in a game file: one to a line in playing order, or a JSON list of hands.

    >>> parse_hands("# The leader is first.\\n1-2 2-3\\n3-3")
    [[(1, 2), (2, 3)], [(3, 3)]]
    """
    text = _COMMENT.sub("", marks.plain(text))
    if data := _json(text):
        if all(isinstance(each, str) for each in data):
            return [_read(each) for each in data]
        if all(isinstance(each, list) and not _is_pair(each) for each in data):
            return [_json_hand(each) for each in data]
        return [_json_hand(data)]
    lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;")}
    if not lines:
        raise BadInput("there are no hands. Write one to a line, like 1-2 2-3.")
    hands = [
        _read(line, number) if (data := _json(line)) is None else _json_hand(data)
        for number, line in lines.items()
    ]
    _refuse_headings(lines, hands)
    return hands


def _refuse_headings(lines: dict[int, str], hands: list[list[Tile]]) -> None:
    """A line such as `Player 1` is a pair of values, and would be a seat that goes out at once."""
    has_marks = any(map(marks.MARKED.search, lines.values()))
    has_numbers = any(map(_is_numeric, hands))
    for (number, line), hand in zip(lines.items(), hands, strict=True):
        is_bare = len(hand) == 1 and _table(line) == hand and not marks.MARKED.search(line)
        is_named = (is_bare and not _is_numeric(hand)) or _NAMED_NUMBER.fullmatch(line)
        if (is_bare and has_marks) or (is_named and has_numbers):
            raise _heading_or_tiles(number, line.strip(" \t,;"), hand)


def _heading_or_tiles(number: int, line: str, tiles: Sequence[Tile]) -> BadInput:
    return BadInput(
        f"line {number}: {line[:200]!r} can be read two ways: as a heading, or as "
        f"{_opening(tiles)}. Begin a heading with '# ', or write tiles like [1|2]."
    )


def format_value(value: Value) -> str:
    """A value as the reader takes it, quoted if need be. It is safe to print on a terminal."""
    if isinstance(value, int):
        return str(value)
    if value.isascii() and value.isidentifier():
        return value
    is_bare = re.fullmatch(marks.WORD, value) and value.isprintable()
    return value if is_bare and marks.plain(value) == value else json.dumps(value)


def format_hand(tiles: Iterable[Tile]) -> str:
    """One line that reads back as these tiles. A word must not be empty, or a numeral.

    >>> format_hand([(1, 2), (-1, 2), ("#", "ice cream")])
    '1-2 [-1|2] [#|"ice cream"]'
    """

    def tile(left: Value, right: Value) -> str:
        if isinstance(left, int) and isinstance(right, int) and left >= 0 and right >= 0:
            return f"{left}-{right}"
        a, b = format_value(left), format_value(right)
        return f"{a}-{b}" if a == left and b == right else f"[{a}|{b}]"

    return " ".join(tile(*each) for each in tiles) or "[]"


def _json(text: str) -> list[Any] | None:
    """The list that the text is, or that is an object's only member. Else None."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(data, dict) and len(data) == 1:
        [data] = data.values()
    return data if isinstance(data, list) else None


def _is_pair(data: list[Any]) -> bool:
    """Whether this is two values, and not two tiles."""
    return len(data) == 2 and not any(isinstance(each, list) or _is_tile(each) for each in data)


def _is_tile(data: Any) -> bool:
    return isinstance(data, str) and marks.MARKED.fullmatch(data) is not None


def _json_hand(data: list[Any]) -> list[Tile]:
    def value(half: Any) -> Value:
        if type(half) is int:
            return half if abs(half) < 2**63 else marks.value_of(str(half))
        if type(half) is float and half.is_integer() and abs(half) < 2**53:
            return int(half)
        if type(half) is str and half:
            return marks.value_of(half)
        raise BadInput(f"{json.dumps(half):.40} is not a value. Use integers or words.")

    def tile(entry: Any) -> Tile:
        if isinstance(entry, list) and len(entry) == 2:
            return value(entry[0]), value(entry[1])
        if _is_tile(entry):
            return next(marks.marked(entry))
        raise BadInput(f"{json.dumps(entry):.40} is not a tile. Write a pair, like [1, 2].")

    return marks.limited(map(tile, [data] if _is_pair(data) else data))


def _under_headings(text: str, most: int) -> list[Tile]:
    """The hand, without a title or the names of a table's two columns."""
    if not (most and (first := _FIRST_LINE.match(text))):
        return _read(text)
    line, number = first[1].strip(" \t,;"), text.count("\n", 0, first.end(1)) + 1
    rest = "\n" * number + text[first.end() :]
    second = rest.lstrip(" \t\n,;").partition("\n")[0].rstrip(" \t,;")
    if len(line) > 200 or marks.MARKED.match(line):
        hand = _read(text)
        # Such as `Double-6` or `Tiles: 28`, above a hand that has no other word.
        if second and _is_tile(line) and not _is_numeric(hand[:1]) and _is_numeric(hand[1:]):
            raise _heading_or_tiles(number, line, hand[:1])
        return hand
    if _is_column_names(second) and not _DELIMITER.search(line):
        return _noting(line, number, _under_headings(rest, most - 1))
    if marks.MARKED.search(line) or re.search(r"\d\W+\d|\b\d\d\W*$", line):
        return _read(text)
    as_tiles = _table(line) or []
    is_header = bool(_HEADER.fullmatch(line) or (second and _LETTER_HEADER.fullmatch(line)))
    if as_tiles and not (is_header and second) and (tiles := _table(text)):
        stands_out = _DELIMITER.search(second) and not _DELIMITER.search(line)
        if is_header or stands_out or (second and _is_numeric(tiles[len(as_tiles) :])):
            raise _heading_or_tiles(number, line, as_tiles)
        return tiles
    if not second:
        return _read(text)
    delimiter = _DELIMITER.search(line)
    below = (
        _table(rest, delimiter and delimiter[0]) if is_header and (as_tiles or delimiter) else None
    )
    below = below or _under_headings(rest, most - 1)
    # Among words, only column names that are no tile's value are surely a heading.
    if not _is_numeric(below):
        names = set(chain.from_iterable(as_tiles))
        if not _HEADER.fullmatch(line) or not names.isdisjoint(chain.from_iterable(below)):
            return _read(text)
    return _noting(line, number, below)


def _is_column_names(line: str) -> bool:
    return bool(_DELIMITER.search(line) and _HEADER.fullmatch(line))


def _noting(heading: str, number: int, below: list[Tile]) -> list[Tile]:
    note(f"Read line {number}, {heading!r}, as a heading.")
    return below


def _is_numeric(tiles: Iterable[Tile]) -> bool:
    return all(isinstance(value, int) for value in chain.from_iterable(tiles))


def _table(text: str, delimiter: str | None = None) -> list[Tile] | None:
    """The text as a table of two columns, if it is one. There, `10,12` is one tile."""
    for reading in (marks.rows(text), *([marks.cells(text, delimiter)] if delimiter else [])):
        with contextlib.suppress(Stray):
            return marks.limited(reading)
    return None


def _read(text: str, first_line: int = 1) -> list[Tile]:
    """The one reading of a text that has nothing but tiles, and perhaps its player's name."""
    if (label := _LABEL.match(text)) and marks.MARKED.match(text, label.end()):
        text = re.sub(r"\S", " ", label[0]) + text[label.end() :]
    readings, stray = [], 0
    for notation in (marks.two_digits, marks.marked, marks.rows):
        try:
            readings.append(marks.limited(notation(text)))
        except Stray as error:
            stray = max(stray, error.offset)
            continue
        if notation is marks.marked:
            break
    if not readings:
        line = first_line + text.count("\n", 0, stray)
        word = text[stray : stray + 40].partition("\n")[0]
        whole = text[text.rfind("\n", 0, stray) + 1 : stray].strip() == ""
        raise BadInput(
            f"line {line}: {word if whole else word.split()[0].rstrip(',;')!r} is not a tile. "
            "Write each like 1-2 or [1|2], and begin any other line with '# '."
        )
    if len(readings) > 1:
        if not re.fullmatch(r"\s*+\d\d +\d\d\s*+", text):
            where = "" if "\n" in text else f"line {first_line}: "
            raise BadInput(
                f"{where}the numbers can be read two ways: as {_opening(readings[0])}, or as "
                f"{_opening(readings[1])}. Write the tiles that you mean, with dashes."
            )
        note(f"Read {text.strip()!r} as the two tiles {format_hand(readings[0])}.")
    return readings[0]


def _opening(tiles: Sequence[Tile]) -> str:
    return format_hand(tiles[:4]) + (" ..." if len(tiles) > 4 else "")
