"""Reading the TOML files that users write: sweep configs and cluster profiles."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from dominosweep.pipeline.errors import BadInput, suggest
from dominosweep.pipeline.files.text_file import read_text

_KINDS = {
    list: "a list",
    float: "a number",
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    dict: "a table",
}


def read_toml(name: str) -> dict[str, Any]:
    """The file's top-level table."""
    text = read_text(name)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        lines = text.rstrip().split("\n")
        place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)$", str(error))
        if place is None:
            raise BadInput(f"{name} is not TOML that can be read: {error}.") from None
        number = min(int(place[1] or len(lines)), len(lines))
        problem = str(error)[: place.start()]
        raise BadInput(f"{name}, line {number}: {problem}{_hint(lines[number - 1])}.") from None


def _hint(line: str) -> str:
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return '; the line has curly quotes where TOML needs "'
    if odd := re.search("[\u00a0\u200b\u202f\ufeff]", line):
        return f"; the line has the invisible character U+{ord(odd[0]):04X}"
    if re.search(r"=\s*(?!(true|false)\b)[A-Za-z]", line):
        return "; text goes in quotes, and true and false in lower case"
    return ""


def check_keys(table: Mapping[str, Any], kinds: Mapping[str, tuple[type, ...]], where: str) -> None:
    """Refuse a key that is not in `kinds`, or whose value has none of its types."""
    for key, value in table.items():
        if key not in kinds:
            raise BadInput(
                f"{where}: unknown key {key!r}.{suggest(key, kinds)} "
                f"The keys are {', '.join(kinds)}."
            )
        if type(value) not in kinds[key]:
            expected = " or ".join(_KINDS[kind] for kind in kinds[key])
            raise BadInput(f"{where}: {key} must be {expected}.")
