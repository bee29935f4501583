"""What every use of DuckDB shares: a safe connection, quoting, and exact column types."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import duckdb

from dominosweep.pipeline.contract import Column
from dominosweep.pipeline.data.columns import allocate, to_arrow
from dominosweep.pipeline.errors import BadInput, note

ROUNDING = (
    "DuckDB only adds and compares a bignum x exactly: write x::HUGEINT for other arithmetic "
    "below 2^127, or x::VARCHAR::DOUBLE to round it on purpose."
)


def connect(**settings: str | bool | int) -> duckdb.DuckDBPyConnection:
    """An in-memory database that downloads nothing and sees no Python variables."""
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "python_enable_replacements": False}
        | dict(settings)
    )


def quoted(name: str) -> str:
    """Any text as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def identifier(name: str) -> str:
    """A name as a person would write it: in quotes only if SQL needs them."""
    is_bare = name.isascii() and name.isidentifier() and name.lower() not in _reserved_words()
    return name if is_bare else quoted(name)


@cache
def _reserved_words() -> frozenset[str]:
    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
    return frozenset(word for (word,) in connect().execute(query).fetchall())


def select_list(columns: Sequence[Column], hugeints: Sequence[str] = ()) -> str:
    """The stored columns, with decimal strings turned back into integers.

    DuckDB adds and compares a BIGNUM exactly but multiplies it as a float, so the columns known
    to fit 128 bits are named in `hugeints`.
    """

    def expression(column: Column) -> str:
        name = quoted(column.name)
        if column.type != "bignum":
            return name
        return f"{name}::{'HUGEINT' if column.name in hugeints else 'BIGNUM'} AS {name}"

    return ", ".join(map(expression, columns))


def rounds_bignums(query: str, tables: Mapping[str, Sequence[Column]]) -> bool:
    """Whether DuckDB would pass a bignum through a float, as it does for *, //, % and abs.

    The query is planned against empty tables, since a plan over Arrow data cannot be shown.
    """
    if not any(column.type == "bignum" for columns in tables.values() for column in columns):
        return False
    with connect() as shadow:
        for name, columns in tables.items():
            shadow.register("source", to_arrow(allocate(columns, 0), columns))
            table = f"CREATE TABLE {quoted(name)} AS SELECT {select_list(columns)} FROM source"
            shadow.execute(table).fetchall()
        planning = "SELECT json_serialize_plan(?, optimize := false)"
        # Nor can a plan that holds a literal past 128 bits.
        shorter = re.sub(r"(?<![\w.'\"])\d{39,}(?![\w.'\"])", "('1'::BIGNUM)", query)
        [(text,)] = shadow.execute(planning, [shorter]).fetchall()
    plan = json.loads(text or "{}")
    if "plans" not in plan:
        note(f"This query could not be checked for rounding. {ROUNDING}")
    return any(
        node["type"] == "OPERATOR_CAST"
        and node["return_type"]["id"] in ("DOUBLE", "FLOAT")
        and node["arguments"][0]["id"] == "BIGNUM"
        for node in nodes(plan, "expression_class")
    )


def nodes(tree: Any, key: str) -> Iterator[dict[str, Any]]:
    """Every object that has `key`, anywhere in a syntax tree or plan."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if key in node:
                yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node


def check_text(text: str) -> None:
    """Refuse SQL from a command line that is not UTF-8."""
    if re.search("[\ud800-\udfff]", text):
        raise BadInput("The SQL is not UTF-8 text.")


def complaint(error: duckdb.Error) -> str:
    """The first line of DuckDB's message, without its category."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).splitlines()[0]).rstrip("!.")
