"""The parts of a SQL condition that NumPy can answer exactly, at a fraction of DuckDB's cost.

They are flags, comparisons of integers and of arithmetic on them, and AND, OR and NOT of those.
None can give NULL. They are read from DuckDB's plan, which has the type of every step.
"""

import contextlib
import functools
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.pipeline.contract import Column
from dominosweep.pipeline.data import arithmetic
from dominosweep.pipeline.data.arithmetic import Integers
from dominosweep.pipeline.data.sql import Node, nodes

Read = Callable[[Column], NDArray[Any]]
Test = Callable[[Read], NDArray[np.bool_]]
"""Which rows pass. It raises `arithmetic.Unsure` for rows that need DuckDB after all."""

_Number = Callable[[Read], Integers]
_Columns = Mapping[str, Column]

_COMPARISONS = {
    "COMPARE_EQUAL": operator.eq,
    "COMPARE_NOTEQUAL": operator.ne,
    "COMPARE_LESSTHAN": operator.lt,
    "COMPARE_LESSTHANOREQUALTO": operator.le,
    "COMPARE_GREATERTHAN": operator.gt,
    "COMPARE_GREATERTHANOREQUALTO": operator.ge,
}
_CONJUNCTIONS = {"CONJUNCTION_AND": operator.and_, "CONJUNCTION_OR": operator.or_}
_LONGEST_LIST = 16  # DuckDB looks up a longer IN list in a hash table, which is quicker.
_ROWS_AT_ONCE = 1 << 16
_DEEPEST = 50  # Each level of a test is a Python call.


class _NotSimple(Exception):
    """The condition needs DuckDB."""


def simple_tests(planned: Node, columns: Sequence[Column]) -> tuple[list[Test], bool]:
    """Tests that every matching row passes, and whether they are the whole condition."""
    by_name = {column.name.lower(): column for column in columns}
    terms, pending = [], [planned]
    while pending:
        node = pending.pop()
        if node["type"] == "CONJUNCTION_AND":
            pending += reversed(node["children"])
        else:
            terms.append(node)
    tests: list[Test] = []
    # Arithmetic costs several times a comparison, so it gets only the rows that those leave.
    for node in sorted(terms, key=_has_arithmetic):
        with contextlib.suppress(_NotSimple):
            if _is_shallow(node):
                named = [_column(each, by_name) for each in nodes(node, "index") if "alias" in each]
                tests.append(functools.partial(_in_slices, _test(node, by_name), set(named)))
    return tests, len(tests) == len(terms)


def _in_slices(test: Test, columns: Collection[Column], read: Read) -> NDArray[np.bool_]:
    """Apply a test to some rows at a time, so that its intermediate arrays stay in the CPU's cache.

    Arrays the size of a batch would also be mapped afresh each time, which doubles the cost.
    """
    arrays = {column: read(column) for column in columns}
    size = max(map(len, arrays.values()), default=0)
    if size <= _ROWS_AT_ONCE:
        return test(arrays.__getitem__)
    passed = np.empty(size, np.bool_)
    for start in range(0, size, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        passed[some] = test({column: values[some] for column, values in arrays.items()}.__getitem__)
    return passed


def _has_arithmetic(node: Node) -> bool:
    return any(each["type"] == "BOUND_FUNCTION" for each in nodes(node, "expression_class"))


def _is_shallow(node: Node) -> bool:
    level = [node]
    for _ in range(_DEEPEST):
        level = [child for each in level for child in each.get("children", ())]
        if not level:
            return True
    return False


def _test(node: Node, columns: _Columns) -> Test:
    kind, children = node["type"], node.get("children", [])
    if kind == "OPERATOR_NOT":
        inner = _test(children[0], columns)
        return lambda read: ~inner(read)
    if kind in _CONJUNCTIONS:
        join, tests = _CONJUNCTIONS[kind], [_test(each, columns) for each in children]
        return lambda read: functools.reduce(join, (test(read) for test in tests))
    if kind in _COMPARISONS:
        return _compared(children, [_COMPARISONS[kind]], operator.and_, columns)
    if kind == "COMPARE_BETWEEN":
        return _compared(children, [operator.ge, operator.le], operator.and_, columns)
    if kind in ("COMPARE_IN", "COMPARE_NOT_IN") and len(children) <= _LONGEST_LIST:
        compare, join = (
            (operator.ne, operator.and_) if "NOT" in kind else (operator.eq, operator.or_)
        )
        return _compared(children, [compare] * (len(children) - 1), join, columns)
    column = _column(node, columns)
    if column.type != "bool":
        raise _NotSimple
    return lambda read: read(column)


def _compared(
    operands: Sequence[Node],
    comparisons: Sequence[Callable[[Any, Any], Any]],
    join: Callable[[Any, Any], Any],
    columns: _Columns,
) -> Test:
    """Compare the first operand with each of the others, and join the results."""
    if len(operands) != len(comparisons) + 1:
        raise _NotSimple
    first, *others = (_number(each, columns) for each in operands)

    def test(read: Read) -> NDArray[np.bool_]:
        values = first(read).values
        pairs = zip(comparisons, others, strict=True)
        passed = functools.reduce(join, (op(values, other(read).values) for op, other in pairs))
        if not isinstance(passed, np.ndarray):  # It names no column.
            raise arithmetic.Unsure
        return passed

    return test


def _number(node: Node, columns: _Columns) -> _Number:
    """An integer expression. A flag or a test counts as 0 or 1."""
    if node["type"] == "VALUE_CONSTANT":
        constant = Integers.of(_constant(node["value"]))
        return lambda read: constant
    kind = node.get("return_type", {"id": "BOOLEAN"})["id"]
    if kind == "BOOLEAN":
        test = _test(node, columns)
        return lambda read: Integers.of(test(read))
    if kind not in arithmetic.LIMITS:
        raise _NotSimple
    if node["type"] == "BOUND_REF":
        column = _column(node, columns)
        return lambda read: Integers.of(read(column))
    operands = [_number(each, columns) for each in node.get("children", ())]
    if node["type"] == "OPERATOR_CAST":
        return lambda read: arithmetic.cast(operands[0](read), kind)
    name = node.get("qname", {}).get("path", [""])[-1]
    if (name, len(operands)) not in arithmetic.OPERATIONS:
        raise _NotSimple
    return lambda read: arithmetic.apply(name, kind, *(each(read) for each in operands))


def _constant(constant: Node) -> int:
    kind = constant["type"]["id"]
    if constant["is_null"] or kind == "BIGNUM" or kind not in ("BOOLEAN", *arithmetic.LIMITS):
        raise _NotSimple
    value = constant["value"]
    return int((value["upper"] << 64) + value["lower"] if kind == "HUGEINT" else value)


def _column(node: Node, columns: _Columns) -> Column:
    if node["type"] != "BOUND_REF" or node["alias"].lower() not in columns:
        raise _NotSimple
    return columns[node["alias"].lower()]
