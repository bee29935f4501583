"""Lines of names, as people type them and as spreadsheets save them."""

import csv
import re
import unicodedata
from collections.abc import Sequence

from dominosweep.pipeline.errors import BadInput

SEPARATORS = "\t;,"

Line = tuple[int, str]
"""A line's number in its file, and its text."""

# Word processors and phones change these as one types.
_AS_TYPED = {
    **dict.fromkeys(map(ord, "\u201c\u201d\u201e"), '"'),
    **dict.fromkeys(map(ord, "\u2018\u2019"), "'"),
    **dict.fromkeys(map(ord, "\u2010\u2011\u2013\u2212"), "-"),
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), " "),
    **dict.fromkeys(map(ord, "\uff0c\u3001"), ","),
    **{0xFF10 + digit: str(digit) for digit in range(10)},
    **dict.fromkeys(map(ord, "\ufeff\u200b\u00ad\ufe0e\ufe0f\x1a"), ""),
}
_QUOTED = re.compile(r'(?<![^\s,;])"[^"]*(?:""[^"]*)*"')
_NEEDS_QUOTES = re.compile(
    r'[,;"]|^[#\[{(]|^[-*\u2022](\s|$)|^(card\s*#?)?\s*\d+[:.)]|^card\s*\d', re.IGNORECASE
)
_NOTHING = re.compile(r'(?:[\s,;]|""(?!"))*|sep=.|```\w*')


def normal(text: str) -> str:
    """One spelling for each accent, quote, hyphen and space."""
    if text.isascii() and "\x1a" not in text:
        return text
    return unicodedata.normalize("NFC", text.translate(_AS_TYPED))


def lines_of(text: str) -> list[Line]:
    """The lines that hold something."""
    lines = enumerate(map(str.strip, normal(text).split("\n")), 1)
    return [(number, line) for number, line in lines if not _NOTHING.fullmatch(line)]


def separator_of(line: str, among: str = SEPARATORS) -> str | None:
    """The first of the separators that stands between two names, outside quotes."""
    bare = (_QUOTED.sub("x", line) if '"' in line else line).strip(f"{SEPARATORS} ")
    return next((separator for separator in among if separator in bare), None)


def usual_separator(lines: Sequence[Line]) -> str | None:
    """The first separator that most lines have."""
    for separator in SEPARATORS:
        if 2 * sum(separator_of(line, separator) is not None for _, line in lines) > len(lines):
            return separator
    return None


def split(line: Line, separator: str) -> list[str]:
    """The names on a line, without quotes, spare spaces or empty cells."""
    number, text = line
    text = text.strip(f"{SEPARATORS} ")
    if '"' not in text:
        cells = text.split(separator)
    elif re.search(r'(?<![^\s,;])"', _QUOTED.sub("x", text)):
        raise BadInput(f"line {number} opens a quote and does not close it.")
    else:
        try:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise BadInput(f"line {number} cannot be read: {error}.") from None
    if " " in text and (separator != " " or '"' in text or "\t" in text):
        cells = [" ".join(cell.split()) for cell in cells]
    return list(filter(None, cells))


def quoted(name: str) -> str:
    """A name as `split` reads it back, and as no comment, list or label begins."""
    if _NEEDS_QUOTES.search(name):
        return '"' + name.replace('"', '""') + '"'
    return name
