"""Writing rows as an aligned table, CSV or JSON, with every integer in full."""

import csv
import itertools
import json
import math
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.wording import digits

Rows = Iterable[Sequence[Any]]

_ROWS_MEASURED = 1000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def json_text(value: Any) -> str:
    """JSON for any value from DuckDB. `json.dumps` refuses long integers and decimals."""
    if type(value) is int:
        return str(value) if value.bit_length() < 4096 else digits(value)
    if value is None or type(value) is bool:
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else "null"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(json_text, value))}]"
    if isinstance(value, dict):
        pairs = (f"{json_text(cell_text(key))}: {json_text(each)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    return json.dumps(str(value), ensure_ascii=False)


def cell_text(value: Any) -> str:
    """A value as it stands in a table."""
    if isinstance(value, int | Decimal | list | tuple | dict):
        return json_text(value)
    return "" if value is None else str(value)


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return (
        text
        if text.isprintable()
        else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    )


def write_table(names: Sequence[str], rows: Rows, out: TextIO) -> None:
    """Aligned columns. The first rows set the widths, and nothing is ever cut short."""
    remaining = iter(rows)
    first = list(itertools.islice(remaining, _ROWS_MEASURED))

    def cells(row: Sequence[Any]) -> list[str]:
        return ["NULL" if value is None else printable(cell_text(value)) for value in row]

    widths = [max(map(len, column)) for column in zip(*map(cells, [names, *first]), strict=True)]
    numeric = [
        any(type(row[index]) in (int, float, Decimal) for row in first)
        for index in range(len(names))
    ]
    for row in itertools.chain([names, ["-" * width for width in widths]], first, remaining):
        aligned = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(cells(row), widths, numeric, strict=True)
        )
        out.write("  ".join(aligned).rstrip() + "\n")


def write_csv(names: Sequence[str], rows: Rows, out: TextIO) -> None:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def cell(value: Any) -> str:
        if isinstance(value, str) and value.lstrip(" \n").startswith(_FORMULA_STARTS):
            is_number = value[0] == "-" and value[1:].isascii() and value[1:].isdigit()
            return value if is_number else f"'{value}"
        return cell_text(value)

    writer = csv.writer(out, lineterminator="\n")
    writer.writerows(map(cell, row) for row in itertools.chain([names], rows))


def write_json(names: Sequence[str], rows: Rows, out: TextIO) -> None:
    """A list of objects, one to a line."""
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"JSON cannot hold two columns named {repeated[0]!r}. Rename one with AS.")
    keys = [f"{json_text(name)}: " for name in names]
    out.write("[")
    for number, row in enumerate(rows):
        members = ", ".join(key + json_text(value) for key, value in zip(keys, row, strict=True))
        out.write(f"{',' if number else ''}\n  {{{members}}}")
    out.write("\n]\n")


WRITERS: dict[str, Callable[[Sequence[str], Rows, TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "json": write_json,
}
