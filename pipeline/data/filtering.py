"""What a condition says about its columns before any row exists, so that a space can skip rows."""

import json
import math
import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

from dominosweep.pipeline.contract import INTEGER_TYPES, Bounds, Column
from dominosweep.pipeline.data import sql
from dominosweep.pipeline.data.condition import Condition

Node = Mapping[str, Any]
"""Part of DuckDB's syntax tree."""

Ranges = dict[str, tuple[float, float]]

# The whole numbers x for which `x OP value` holds, as offsets from the value.
_OFFSETS = {
    "COMPARE_EQUAL": (0, 0),
    "COMPARE_LESSTHAN": (None, -1),
    "COMPARE_LESSTHANOREQUALTO": (None, 0),
    "COMPARE_GREATERTHAN": (1, None),
    "COMPARE_GREATERTHANOREQUALTO": (0, None),
}


def condition_for_this_thread(text: str, columns: Sequence[Column], role: str) -> Condition:
    """Checking a condition takes as long as a small part, and each thread needs its own."""
    return _condition(text, tuple(columns), role, threading.get_ident())


@lru_cache(maxsize=256)
def _condition(text: str, columns: tuple[Column, ...], role: str, thread: int) -> Condition:
    return Condition(text, columns, role)


@lru_cache(maxsize=256)
def bounds_of(text: str, columns: tuple[Column, ...]) -> Bounds:
    """Bounds that hold for every row that passes a checked condition. They need not be tight.

    >>> bounds = bounds_of("n > 1 AND (n < 5 OR n = 7)", (Column("n", "int32"),))
    >>> bounds.least("n"), bounds.greatest("n")
    (2, 7)
    """
    whole = {c.name.lower(): c for c in columns if c.type in ("bool", *INTEGER_TYPES)}
    with sql.connect(threads=1, enable_external_access=False) as connection:
        query = connection.execute("SELECT json_serialize_sql(?)", [f"SELECT 1 WHERE {text}"])
        [(tree,)] = query.fetchall()
    try:
        return Bounds(_ranges(json.loads(tree)["statements"][0]["node"]["where_clause"], whole))
    except RecursionError:
        return Bounds({})


def _ranges(node: Node, columns: Mapping[str, Column]) -> Ranges:
    kind = node["type"]
    if kind in ("CONJUNCTION_AND", "CONJUNCTION_OR"):
        join = _both if kind == "CONJUNCTION_AND" else _either
        return reduce(join, (_ranges(each, columns) for each in node["children"]))
    if kind in _OFFSETS:
        least, greatest = _OFFSETS[kind]
        mirrored = (greatest and -greatest, least and -least)
        return _compared(node["left"], node["right"], (least, greatest), columns) or _compared(
            node["right"], node["left"], mirrored, columns
        )
    if kind == "COMPARE_BETWEEN":
        return _both(
            _compared(node["input"], node["lower"], (0, None), columns),
            _compared(node["input"], node["upper"], (None, 0), columns),
        )
    if kind == "COMPARE_IN":
        column, *choices = node["children"]
        return reduce(_either, (_compared(column, each, (0, 0), columns) for each in choices))
    negated = kind == "OPERATOR_NOT"
    flag = _column(node["children"][0] if negated else node, columns)
    return {flag.name: (1 - negated, 1 - negated)} if flag and flag.type == "bool" else {}


def _compared(
    left: Node, right: Node, offsets: tuple[int | None, int | None], columns: Mapping[str, Column]
) -> Ranges:
    column, literal = _column(left, columns), right.get("literal", {})
    text = literal.get("text", "")
    if literal.get("kind") == "INTEGER" and text.isdecimal() and len(text) < 19:
        value = int(text)
    elif literal.get("kind") == "BOOLEAN" and text in ("true", "false"):
        value = int(text == "true")
    else:
        return {}
    least = -math.inf if offsets[0] is None else value + offsets[0]
    greatest = math.inf if offsets[1] is None else value + offsets[1]
    return {column.name: (least, greatest)} if column else {}


def _column(node: Node, columns: Mapping[str, Column]) -> Column | None:
    names = node.get("column_names", ())
    return columns.get(names[0].lower()) if len(names) == 1 else None


def _both(first: Ranges, second: Ranges) -> Ranges:
    shared = first.keys() & second.keys()
    tighter = {n: (max(first[n][0], second[n][0]), min(first[n][1], second[n][1])) for n in shared}
    return first | second | tighter


def _either(first: Ranges, second: Ranges) -> Ranges:
    shared = first.keys() & second.keys()
    return {n: (min(first[n][0], second[n][0]), max(first[n][1], second[n][1])) for n in shared}
