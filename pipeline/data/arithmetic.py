"""DuckDB's integer arithmetic on NumPy arrays, wherever it is certain to give the same values.

NumPy wraps where DuckDB raises an error. So each array carries bounds on its values, and an
operation goes ahead only if the bounds show that nothing overflows and no divisor is zero.
Otherwise it raises `Unsure`, and DuckDB decides.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dominosweep.pipeline.data import sql

Bounds = tuple[int, int]


class Unsure(Exception):
    """NumPy might not give DuckDB's result for these values."""


class Integers(NamedTuple):
    """An array, or one Python integer, with no value below `least` or above `greatest`."""

    values: Any
    least: int
    greatest: int

    @classmethod
    def of(cls, values: Any) -> "Integers":
        """The bounds of an array are at first those of its type, which cost nothing to find."""
        if isinstance(values, int):
            return cls(values, values, values)
        if values.dtype.kind == "b":
            return cls(values.view(np.uint8), 0, 1)
        if values.dtype.kind not in "iu":
            raise Unsure
        return cls(values, *_NUMPY_LIMITS[values.dtype])

    def measured(self) -> "Integers":
        """The same values, with the closest bounds."""
        if isinstance(self.values, int) or not self.values.size:
            return self
        return Integers(self.values, int(self.values.min()), int(self.values.max()))

    def within(self, bounds: Bounds) -> bool:
        """Whether every value is known to be in a range."""
        return bounds[0] <= self.least and self.greatest <= bounds[1]


_NUMPY_LIMITS: dict[np.dtype[Any], Bounds] = {
    np.dtype(name): (int(np.iinfo(name).min), int(np.iinfo(name).max))
    for name in ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
}
LIMITS: dict[str, Bounds] = {sql.TYPES[kind.name]: each for kind, each in _NUMPY_LIMITS.items()} | {
    "HUGEINT": (-(1 << 127), (1 << 127) - 1),
    "BIGNUM": (-(1 << 127), (1 << 127) - 1),
}
"""The values that each SQL type is sure to hold."""


def cast(number: Integers, kind: str) -> Integers:
    """The same values as a SQL type, which must hold them all."""
    if not number.within(LIMITS[kind]) and not (number := number.measured()).within(LIMITS[kind]):
        raise Unsure
    return number


def apply(name: str, kind: str, *operands: Integers) -> Integers:
    """The result, of the SQL type `kind`, of one of `OPERATIONS`."""
    operation = OPERATIONS[name, len(operands)]
    try:
        result = operation(*operands)
    except Unsure:
        operands = tuple(each.measured() for each in operands)
        result = operation(*operands)
    # DuckDB calls the least value modulo -1 an overflow, and is strict about shifts near the top.
    if name == "%" and operands[1].least < 0:
        cast(_negative(operands[0].measured()), kind)
    if name == "<<" and result.measured().greatest > LIMITS[kind][1] >> 1:
        raise Unsure
    return cast(result, kind)


def _computed(function: Callable[..., Any], bounds: Bounds, *operands: Integers) -> Integers:
    """Call a function in the narrowest NumPy type that holds its operands and its result."""
    least = min(bounds[0], *(each.least for each in operands))
    greatest = max(bounds[1], *(each.greatest for each in operands))
    for dtype, limits in _NUMPY_LIMITS.items():
        if limits[0] <= least and greatest <= limits[1]:
            values = function(
                *(np.asarray(each.values).astype(dtype, copy=False) for each in operands)
            )
            return Integers(values, *bounds) if np.ndim(values) else Integers.of(int(values))
    raise Unsure


def _monotone(function: Callable[[Any, Any], Any]) -> Callable[[Integers, Integers], Integers]:
    """An operation whose extremes are where its operands have theirs."""

    def operation(a: Integers, b: Integers) -> Integers:
        corners = list(itertools.starmap(function, itertools.product(a[1:], b[1:])))
        return _computed(function, (min(corners), max(corners)), a, b)

    return operation


def _negative(a: Integers) -> Integers:
    return _monotone(operator.sub)(Integers.of(0), a)


def _absolute(a: Integers) -> Integers:
    return _computed(np.abs, (0, max(-a.least, a.greatest)), a)


def _require_divisor(b: Integers) -> None:
    if b.least <= 0 <= b.greatest and not np.all(b.values):
        raise Unsure


def _quotient(a: Integers, b: Integers) -> Integers:
    """SQL rounds towards zero, and NumPy downwards."""
    _require_divisor(b)
    if a.least >= 0 and b.least >= 0:
        return _computed(operator.floordiv, (0, a.greatest // max(b.least, 1)), a, b)
    size = max(-a.least, a.greatest)
    return _computed(lambda x, y: (x - np.fmod(x, y)) // y, (-size, size), a, b)


def _remainder(a: Integers, b: Integers) -> Integers:
    """In SQL it has the sign of the dividend."""
    _require_divisor(b)
    size = max(-b.least, b.greatest, 1) - 1
    if isinstance(b.values, int) and b.least > 0 and (a.least >= 0 or a.measured().least >= 0):
        return _computed(_remainder_by_constant, (0, size), a, b)
    return _computed(np.fmod, (-size if a.least < 0 else 0, size), a, b)


def _remainder_by_constant(x: Any, y: Any) -> Any:
    """NumPy divides by a constant with vector instructions, but takes remainders one by one."""
    multiples = np.asarray(x // y)
    multiples *= y
    return np.subtract(x, multiples, out=multiples)


def _bitwise(function: Callable[[Any, Any], Any]) -> Callable[[Integers, Integers], Integers]:
    def operation(a: Integers, b: Integers) -> Integers:
        _require_natural(a, b)
        bits = (min if function is operator.and_ else max)(a.greatest, b.greatest).bit_length()
        return _computed(function, (0, (1 << bits) - 1), a, b)

    return operation


def _shift(function: Callable[[Any, Any], Any]) -> Callable[[Integers, Integers], Integers]:
    def operation(a: Integers, b: Integers) -> Integers:
        _require_natural(a, b)
        if b.greatest > 63:
            raise Unsure
        return _monotone(function)(a, b)

    return operation


def _bit_count(a: Integers) -> Integers:
    _require_natural(a)
    return _computed(np.bitwise_count, (0, 64), a)


def _require_natural(*operands: Integers) -> None:
    """The bits of a negative number depend on the width of its type."""
    if any(each.least < 0 for each in operands):
        raise Unsure


OPERATIONS: dict[tuple[str, int], Callable[..., Integers]] = {
    ("+", 2): _monotone(operator.add),
    ("-", 2): _monotone(operator.sub),
    ("*", 2): _monotone(operator.mul),
    ("//", 2): _quotient,
    ("%", 2): _remainder,
    ("-", 1): _negative,
    ("abs", 1): _absolute,
    ("&", 2): _bitwise(operator.and_),
    ("|", 2): _bitwise(operator.or_),
    ("xor", 2): _bitwise(operator.xor),
    ("<<", 2): _shift(operator.lshift),
    (">>", 2): _shift(operator.rshift),
    ("bit_count", 1): _bit_count,
}
"""By DuckDB's name and the number of operands."""
