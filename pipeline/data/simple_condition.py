"""The parts of a SQL condition that NumPy can answer exactly, at a fraction of DuckDB's cost.

They are flags, comparisons among integer columns and literals, and AND, OR and NOT of those. None
can give NULL or an error. Arithmetic is left to DuckDB, whose overflow is an error and not a wrap.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from dominosweep.pipeline.contract import INTEGER_TYPES, Column

Node = Mapping[str, Any]
"""Part of DuckDB's syntax tree."""

Read = Callable[[Column], NDArray[Any]]
Term = Callable[[Read], Any]

_COMPARISONS = {
    "COMPARE_EQUAL": operator.eq,
    "COMPARE_NOTEQUAL": operator.ne,
    "COMPARE_LESSTHAN": operator.lt,
    "COMPARE_LESSTHANOREQUALTO": operator.le,
    "COMPARE_GREATERTHAN": operator.gt,
    "COMPARE_GREATERTHANOREQUALTO": operator.ge,
}
_CONJUNCTIONS = {"CONJUNCTION_AND": operator.and_, "CONJUNCTION_OR": operator.or_}
_LONGEST_LIST = 16


class _NotSimple(Exception):
    """The condition needs DuckDB."""


def simple_tests(tree: Node, columns: Sequence[Column]) -> tuple[list[Term], bool]:
    """Tests that every matching row passes, and whether they are the whole condition."""
    by_name = {column.name.lower(): column for column in columns}
    conjuncts = tree["children"] if tree["type"] == "CONJUNCTION_AND" else [tree]
    tests = []
    for node in conjuncts:
        try:
            tests.append(_test(node, by_name))
        except (_NotSimple, RecursionError):
            continue
    return tests, len(tests) == len(conjuncts)


def _test(node: Node, columns: Mapping[str, Column]) -> Term:
    kind = node["type"]
    if kind == "OPERATOR_NOT":
        inner = _test(node["children"][0], columns)
        return lambda read: ~inner(read)
    if kind in _CONJUNCTIONS:
        return _joined(_CONJUNCTIONS[kind], [_test(each, columns) for each in node["children"]])
    if kind in _COMPARISONS:
        return _compared(_COMPARISONS[kind], node["left"], node["right"], columns)
    if kind == "COMPARE_BETWEEN":
        bounds = [(node["lower"], node["input"]), (node["input"], node["upper"])]
        return _joined(operator.and_, [_compared(operator.le, *pair, columns) for pair in bounds])
    if kind == "COMPARE_IN" and len(node["children"]) <= _LONGEST_LIST:
        value, *choices = node["children"]
        tests = [_compared(operator.eq, value, choice, columns) for choice in choices]
        return _joined(operator.or_, tests)
    return _column(node, columns, ["bool"])


def _joined(join: Callable[[Any, Any], Any], tests: Sequence[Term]) -> Term:
    return lambda read: functools.reduce(join, (test(read) for test in tests))


def _compared(
    compare: Callable[[Any, Any], Any], left: Node, right: Node, columns: Mapping[str, Column]
) -> Term:
    if left["class"] == right["class"] == "CONSTANT":
        raise _NotSimple
    first, second = _integer(left, columns), _integer(right, columns)
    return lambda read: compare(first(read), second(read))


def _integer(node: Node, columns: Mapping[str, Column]) -> Term:
    literal = node.get("literal", {})
    text = literal.get("text", "")
    if literal.get("kind") == "INTEGER" and text.removeprefix("-").isdecimal() and len(text) <= 20:
        value = int(text)
        return lambda read: value
    return _column(node, columns, [kind for kind in INTEGER_TYPES if kind != "bignum"])


def _column(node: Node, columns: Mapping[str, Column], types: Sequence[str]) -> Term:
    names = node.get("column_names", ())
    column = columns.get(names[0].lower()) if len(names) == 1 else None
    if column is None or column.type not in types:
        raise _NotSimple
    return lambda read: read(column)
