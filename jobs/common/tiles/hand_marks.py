"""The notations for tiles. Each reader takes a whole text, or names the first thing in its way."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from dominosweep.pipeline.errors import BadInput

Value = int | str
Tile = tuple[Value, Value]

MAX_TILES = 2_000_000
MAX_DIGITS = 1000

NUMBER = r"[-+]?[0-9]++(?:\.00?+)?+"
WORD = r"""(?![0-9'+])[^-\s|:/,;.()\[\]{}<>"\\\x00-\x1f\x7f-\x9f\U0001f030-\U0001f093]++"""
_VALUE = rf"""({NUMBER}|{WORD}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# A dash with a space before it and none after it is a minus sign.
_JOIN = r"(?: *+[|:/] *+|- *+| ++- ++)"
_GAP = r"(?:[\s,;]|\.(?!\S))"
_BRACKETED = rf"[\[({{<]\s*+{_VALUE}(?:{_JOIN}|\s*+[,;]\s*+|\s++){_VALUE}\s*+[\])}}>]"
_JOINED = rf"{_VALUE}{_JOIN}{_VALUE}"
MARKED = re.compile(
    rf"""(?:{_BRACKETED}|(?:{_JOINED}|"{_JOINED}"|'{_JOINED}'|"{_BRACKETED}")(?={_GAP}|\Z))"""
    rf"{_GAP}*+"
)
_NUMERAL = re.compile(NUMBER)
_ROW = re.compile(rf"[ \t,;]*+{_VALUE}[ \t,;]++{_VALUE}[ \t,;]*+")
_TWO_DIGITS = re.compile(rf"""(["']?)([0-9])([0-9])\1(?:{_GAP}++|\Z)""")
_DATE = re.compile(r"\b[0-9]+-(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b")

_MISSING = {"nan", "inf", "infinity", "na", "null", "none"}

_PLAIN = {
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"), "-"),
    **dict.fromkeys(map(ord, "\u201c\u201d\u201e\u00ab\u00bb"), '"'),
    **dict.fromkeys(map(ord, "\u2018\u2019\u201a"), "'"),
    **dict.fromkeys(map(ord, "\u00a6\u2502"), "|"),
    **dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\ufe0e\ufe0f\x1a"), ""),
    **dict.fromkeys(map(ord, "\r\x0b\x0c\x85\u2028\u2029"), "\n"),
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " "),
    **{0xFEE0 + narrow: chr(narrow) for narrow in range(0x21, 0x7F)},
    # Unicode has the tiles of double-6 twice: lying, and standing.
    **{first + n: f" [{n // 7}|{n % 7}] " for first in (0x1F031, 0x1F063) for n in range(49)},
}


class Stray(Exception):
    """A notation's reader met something that is no tile, at this offset."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


def plain(text: str) -> str:
    """The text without a word processor's punctuation, and with Unicode tiles spelled out."""
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n")).translate(_PLAIN)


def value_of(word: str) -> Value:
    """A numeral is an integer however it was quoted, and anything else is a word."""
    if not _NUMERAL.fullmatch(word):
        return word
    if len(word) > MAX_DIGITS:
        raise BadInput(f"{word[:20]}... is longer than the limit of {MAX_DIGITS:,} digits.")
    return int(word.partition(".")[0])


class _Values(dict[str, Value]):
    """The value of each token, worked out once."""

    def __missing__(self, token: str) -> Value:
        word = token
        if token.isdigit() and token.isascii() and 3 < len(token) < 20:
            return int(token)  # There may be millions, and this is quicker than finding one.
        if token[0] in "\"'":
            try:
                word = json.loads(token) if token[0] == '"' else token[1:-1]
            except ValueError:
                word = token[1:-1]
            if not word:
                raise BadInput(f"a tile has the empty value {token}. Give each half a value.")
        self[token] = value = value_of(word)
        return value


def limited(tiles: Iterator[Tile]) -> list[Tile]:
    """The tiles, unless they are too many."""
    hand = list(islice(tiles, MAX_TILES + 1))
    if len(hand) > MAX_TILES:
        raise BadInput(f"the hand has more than the limit of {MAX_TILES:,} tiles.")
    return hand


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    at = len(text) - len(text.lstrip(" \t\n,;"))
    while at < len(text):
        if (match := pattern.match(text, at)) is None:
            raise Stray(at)
        at = match.end()
        yield match


def marked(text: str) -> Iterator[Tile]:
    """Tiles that show where they begin and end: `[1|2]`, `(1, 2)` or `1-2`, perhaps in a list."""
    values, body = _Values(), text.strip()
    if body[:1] + body[-1:] in ("[]", "()", "{}") and not MARKED.match(body):
        text = text.replace(body[0], " ", 1).rstrip()[:-1]
    for match in _matches(MARKED, text):
        last = match.lastindex or 0
        yield values[match[last - 1]], values[match[last]]
    if any(isinstance(value, str) for value in values.values()) and (date := _DATE.search(text)):
        raise BadInput(
            f"{date[0]!r} can be read two ways: as a tile that a spreadsheet turned into a date, "
            f"or as [{date[0].replace('-', '|')}]. Write tiles as [1|2], which it leaves alone."
        )


def two_digits(text: str) -> Iterator[Tile]:
    """Tiles of one digit to a half: `12 23`."""
    return ((int(match[2]), int(match[3])) for match in _matches(_TWO_DIGITS, text))


def rows(text: str) -> Iterator[Tile]:
    """One tile to a line, or several where two separators keep them apart: `1,2 2,3`."""
    values, at = _Values(), 0
    for line in text.split("\n"):
        if match := _ROW.fullmatch(line):
            yield values[match[1]], values[match[2]]
        elif content := line.strip(" \t,;"):
            for gap in (";", r"\s+", ","):
                if all(found := [_ROW.fullmatch(piece) for piece in re.split(gap, content)]):
                    break
            else:
                raise Stray(at + line.index(content))
            yield from ((values[each[1]], values[each[2]]) for each in found if each)
        at += len(line) + 1
    missing = [word for word in values.values() if str(word).lower() in _MISSING]
    if missing and re.search(r"\b[0-9]", text):
        raise BadInput(
            f"{missing[0]!r} can be read two ways: as a number that is missing, or as a word. "
            f"Fill in the number, or write tiles like [{missing[0]}|1]."
        )


def cells(text: str, delimiter: str) -> Iterator[Tile]:
    """The rows of a table whose delimiter is known, so that a word may have spaces in it."""
    try:
        for row in csv.reader(text.split("\n"), delimiter=delimiter, strict=True):
            if not (words := [cell.strip() for cell in row if cell.strip()]):
                continue
            if len(words) != 2 or not all(re.fullmatch(r"[^\W\d][^-\d\t|]*", w) for w in words):
                raise Stray(0)
            yield words[0], words[1]
    except csv.Error:
        raise Stray(0) from None
