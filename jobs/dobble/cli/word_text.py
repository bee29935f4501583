"""A list of the user's own words: one to a line, or separated as the symbols of a card are."""

import re

from dominosweep.jobs.dobble.cli import cells
from dominosweep.pipeline.errors import BadInput

MAX_LETTERS = 60

_MARKER = re.compile(r"(\d+[.)]|[-*\u2022])\s+")


def parse(text: str) -> tuple[list[str], list[str]]:
    """The different words, in order, and those that were repeats.

    Letter case tells two words apart only if they are single letters.

    >>> parse("1. sun\\n2. ice cube\\n3. Paris, France\\n4. Sun\\n")
    (['sun', 'ice cube', 'Paris, France'], ['Sun'])
    """
    lines = [line for line in cells.lines_of(text) if not line[1].startswith("# ")]
    if len(lines) > 1 and re.fullmatch(r'"?words?"?[:,;\s]*', lines[0][1], re.IGNORECASE):
        lines = lines[1:]
    if all(_MARKER.match(line) for _, line in lines):
        lines = [(number, _MARKER.sub("", line, count=1)) for number, line in lines]
    separator = cells.usual_separator(lines) or (" " if len(lines) == 1 else ";")
    rows = [
        (number, cells.split((number, line.replace("\t", separator)), separator))
        for number, line in lines
    ]
    if len(rows) > 2 and all(len(row) == 2 and row[0].isdigit() for _, row in rows[1:]):
        rows = [(number, row[1:]) for number, row in rows if row and row[0].isdigit()]
    words: dict[str, str] = {}
    repeats = []
    for number, row in rows:
        for word in row:
            if len(word) > MAX_LETTERS:
                raise BadInput(
                    f"line {number} has a word of {len(word):,} letters; the limit is "
                    f"{MAX_LETTERS}. Put each word on a line of its own."
                )
            if not word.replace("\u200c", "").replace("\u200d", "").isprintable():
                raise BadInput(f"line {number} has a control character in {word!r}. Remove it.")
            key = word.lower() if len(word) > 1 else word
            if key in words:
                repeats.append(word)
            words.setdefault(key, word)
    return list(words.values()), repeats
