"""Decks as text: one card to a line, or JSON."""

import ast
import json
import re
import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from dominosweep.jobs.dobble.cli import cells
from dominosweep.jobs.dobble.cli.cells import Line
from dominosweep.jobs.dobble.decks.checking import MAX_CARD_SIZE, MAX_CARDS
from dominosweep.pipeline.errors import BadInput

_LABEL = re.compile(
    r"card\s*#?\s*\d+\s*[-:.)=,;\s]\s*|\d+\s*[:.)]\s+|\d+:(?!\d\d\b)|[-*\u2022]\s+", re.I
)
_BRACKETED = re.compile(r"[\[({]([^][(){}]*)[\])}],?")
_JSON = re.compile(r'((?:\s*+(?://|# |```).*+)*+)\s*(\[\s*[\[\](]|\{\s*"[^"]*"\s*:)')
_HEADING = re.compile(
    r"(s|sym|symbol|picture|image|icon|word|item|col|column|card|id|no|number|index|#)?s?"
    r"[ _#]*\d*|first|second|third|(symbol|col|column)[ _]?[a-z]",
    re.IGNORECASE,
)
_NUMBERING = ("card", "id", "no", "number", "index", "#")
_MAX_TITLE_LINES = 5
_LONGEST_PYTHON_LIST = 1_000_000


@dataclass(frozen=True)
class Reading:
    """The cards, the line of each unless they came from JSON, and what was passed over."""

    cards: list[list[str]]
    lines: list[int]
    notes: list[str]


def parse(text: str) -> Reading:
    """Read a deck.

    >>> parse("My deck\\nsun; ice cube;\\n\\nsun; key\\nkey; ice cube\\n").cards
    [['sun', 'ice cube'], ['sun', 'key'], ['key', 'ice cube']]
    """
    if start := _JSON.match(text):
        blanked = "\n" * start[1].count("\n") + text[start.end(1) :].rstrip().removesuffix("```")
        return Reading(_json_cards(blanked), [], [])
    if (count := text.count("\n")) > 20 * MAX_CARDS:
        raise BadInput(f"there are {count:,} lines; the limit is {MAX_CARDS:,} cards.")
    lines = _without_comments(cells.lines_of(text))
    if len(lines) > MAX_CARDS + _MAX_TITLE_LINES:
        raise BadInput(f"there are {len(lines):,} cards; the limit is {MAX_CARDS:,}.")
    lines = _unwrapped(lines)
    usual = cells.usual_separator(lines)
    cards = [_card(line, usual) for line in lines]
    if _has_blank_corner(lines, cards):
        cards[0] = ["index", *(["symbol"] * len(cards[0]))]
    first = _first_card(lines, cards, usual)
    notes = [f"Line {number} is read as a heading, not a card." for number, _ in lines[:first]]
    heading, cards = cards[first - 1] if first else [], cards[first:]
    if _is_numbered(cards, heading):
        cards = [card[1:] for card in cards]
        notes.append("The first column is read as the cards' numbers, not as symbols.")
    return Reading(cards, [number for number, _ in lines[first:]], notes)


def _json_cards(text: str) -> list[list[str]]:
    try:
        value = json.loads(text, parse_int=sys.intern, parse_float=sys.intern)
    except json.JSONDecodeError as error:
        if (value := _python_cards(text)) is None:
            raise BadInput(f"line {error.lineno} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        value = None
    cards = value.get("cards") if isinstance(value, dict) else value
    if not isinstance(cards, list) or not all(
        isinstance(card, list) and all(isinstance(symbol, str) for symbol in card) for card in cards
    ):
        raise BadInput("JSON must hold a list of cards, each a list of numbers or words.")
    names = {name: " ".join(cells.normal(name).split()) for name in set(chain.from_iterable(cards))}
    return [[names[symbol] for symbol in card if names[symbol]] for card in cards]


def _python_cards(text: str) -> list[list[str]] | None:
    """Cards as Python prints them: in single quotes, as tuples, or with a last comma."""
    try:
        with warnings.catch_warnings(action="ignore"):
            cards = ast.literal_eval(text.strip()) if len(text) <= _LONGEST_PYTHON_LIST else None
        if isinstance(cards, list) and all(
            isinstance(card, list | tuple) and {*map(type, card)} <= {int, str} for card in cards
        ):
            return [list(map(str, card)) for card in cards]
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        pass
    return None


def _without_comments(lines: list[Line]) -> list[Line]:
    """A line that starts `# ` is a comment, unless # is a symbol.

    It is one if another line has it, or if two such lines are just like the other cards.
    """
    rest = [line for line in lines if not re.match(r"#+(\s|$)", line[1])]
    if any("#" in text and "#" in re.split(r"[\s,;]+", text) for _, text in rest):
        return lines
    hashed = [names for _, text in lines if text[0] == "#" and (names := text.split())[0] == "#"]
    if len(hashed) < 2 or not rest:
        return rest
    size, symbols = len(rest[-1][1].split()), {name for _, text in rest for name in text.split()}
    alike = sum(len(names) == size > 1 and symbols.issuperset(names[1:]) for names in hashed)
    return lines if alike >= 2 else rest


def _unwrapped(lines: list[Line]) -> list[Line]:
    """Take off `Card 1:` and the brackets of a printed list, if all lines but a title have them."""

    def is_everywhere(matches: list[re.Match[str] | None]) -> bool:
        return bool(matches) and all(matches[min(_MAX_TITLE_LINES, len(matches) // 3) :])

    labels = [_LABEL.match(text) for _, text in lines]
    numbers = [match[0] for match in labels if match and match[0][0].isalnum()]
    if is_everywhere(labels) and len(set(numbers)) == len(numbers):
        lines = [(n, t[m.end() :] if m else t) for (n, t), m in zip(lines, labels, strict=True)]
    lists = [_BRACKETED.fullmatch(text) for _, text in lines]
    if is_everywhere(lists):
        lines = [(n, _listed(m[1]) if m else t) for (n, t), m in zip(lines, lists, strict=True)]
    return lines


def _listed(text: str) -> str:
    return re.sub(r"(?<![^\s,])'([^'\"]*)'(?![^\s,])", r'"\1"', text)


def _card(line: Line, usual: str | None) -> list[str]:
    separator = cells.separator_of(line[1], (usual or "") + cells.SEPARATORS) or " "
    if line[1].count(separator) > 20 * MAX_CARD_SIZE:
        raise BadInput(f"line {line[0]} has more than the limit of {MAX_CARD_SIZE:,} symbols.")
    return list(map(sys.intern, cells.split(line, separator)))


def _are_numbers(names: Iterable[str]) -> bool:
    return all(map(str.isdigit, names))


def _counts(names: list[str]) -> bool:
    return any(names == [str(n + start) for n in range(len(names))] for start in (0, 1))


def _has_blank_corner(lines: list[Line], cards: list[list[str]]) -> bool:
    """A table from pandas or R: the cards' numbers stand under an empty cell."""
    return (
        len(cards) > 2
        and lines[0][1].startswith((",", ";", '"",'))
        and all(len(card) == len(cards[0]) + 1 for card in cards[1:])
        and _counts([card[0] for card in cards[1:]])
    )


def _first_card(lines: list[Line], cards: list[list[str]], usual: str | None) -> int:
    """How many lines are titles or headings.

    To pass over a faulty card would call its deck valid. So a line must differ from the rest in
    form, and not merely break the rule.
    """
    most = max(min(_MAX_TITLE_LINES, len(cards) - 2), 0)
    rest = set(chain.from_iterable(cards[most + 1 :]))
    for first in range(most, 0, -1):
        rest.update(cards[first])
        if all(
            _is_heading(lines, index, cards[index], rest, len(cards[-1]), usual)
            for index in range(first)
        ):
            return first
    return 0


def _is_heading(
    lines: list[Line], index: int, names: list[str], rest: set[str], size: int, usual: str | None
) -> bool:
    (number, text), shared = lines[index], rest.intersection(names)
    if _are_numbers(rest) and 2 * sum(map(str.isdigit, names)) <= len(names):
        return len(names) != size or not shared  # Words above numbers.
    if _are_numbers(names):  # The columns' numbers, above words.
        return len(names) == size and _counts(names) and not any(map(str.isdigit, rest))
    if any(not name.isdigit() for name in shared):
        return False
    return (
        (usual is not None and cells.separator_of(text) is None)
        or all(_HEADING.fullmatch(name) for name in names)
        or text.endswith(":")
        or (len(names) != size and lines[index + 1][0] > number + 1)
    )


def _is_numbered(cards: list[list[str]], heading: list[str]) -> bool:
    """A cyclic deck's first column counts too, so among numbers only a heading can tell."""
    firsts = [card[0] if len(card) > 1 else "" for card in cards]
    if len(cards) < 2 or not _are_numbers(firsts) or len(set(firsts)) < len(cards):
        return False
    if len(heading) == len(cards[0]) and re.split(r"[ _.]", heading[0].lower())[0] in _NUMBERING:
        return not heading[0][-1].isdigit()
    return not any(name.isdigit() for card in cards for name in card[1:])
