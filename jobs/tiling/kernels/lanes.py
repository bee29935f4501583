"""Vectors for kernels: one row of an array as a single value, which the processor's lanes share.

`load` makes a vector, `+`, `-` and `*` work lane by lane, and `store` writes it back. A plain loop
over so short a row would do the same, but LLVM unrolls it, or vectorises the loop around it.
These functions can be called only inside a kernel, and they check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

BYTE_LANES = 32
"""The width of an array of uint8. Sums wrap at 256."""

FLOAT_LANES = 16
"""The width of an array of float32 or float64. Arithmetic is in float64 for both."""

Vector = NDArray[Any]

_BYTES = ir.VectorType(ir.IntType(8), BYTE_LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), FLOAT_LANES)
_SINGLES = ir.VectorType(ir.FloatType(), FLOAT_LANES)
_IN_MEMORY = {types.uint8: _BYTES, types.float32: _SINGLES, types.float64: _DOUBLES}


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.of_bytes = dtype == types.uint8
        super().__init__("byte lanes" if self.of_bytes else "float lanes")


def _model(manager: Any, kind: _VectorType) -> Any:
    return models.PrimitiveModel(manager, kind, _BYTES if kind.of_bytes else _DOUBLES)


register_model(_VectorType)(_model)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the row that the first two arguments name."""
    table, index = signature.args[:2]
    data = context.make_array(table)(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], index, types.int64)
    return builder.gep(builder.bitcast(data, _IN_MEMORY[table.dtype].as_pointer()), [row])


def _load(typing_context: Any, table: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(_address(context, builder, signature, arguments), align=1)
        return builder.fpext(value, _DOUBLES) if table.dtype == types.float32 else value

    return (_VectorType(table.dtype)(table, row), emit) if table.layout == "C" else None


def _store(typing_context: Any, table: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = table.dtype == types.float32
        value = builder.fptrunc(arguments[2], _SINGLES) if narrow else arguments[2]
        builder.store(value, _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return (types.void(table, row, vector), emit) if table.layout == "C" else None


def _spread(typing_context: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = (_BYTES if number == types.uint8 else _DOUBLES)(None)
        for lane in range(vector.type.count):
            vector = builder.insert_element(vector, arguments[0], ir.IntType(32)(lane))
        return vector

    return _VectorType(number)(number), emit


def _rounded(typing_context: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, name = ir.FunctionType(_DOUBLES, [_DOUBLES]), f"llvm.rint.v{FLOAT_LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return vector(vector), emit


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    """Let an operator stand for an LLVM instruction."""

    def typed(typing_context: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction if left.of_bytes else f"f{instruction}")(*arguments)

        return left(left, right), emit

    apply = cast(Callable[[Any, Any], Any], intrinsic(typed))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations.
        if isinstance(left, _VectorType) and left == right:
            return lambda left, right: apply(left, right)
        return None

    overload(symbol)(choose)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")

load = cast(Callable[[NDArray[Any], Any], Vector], intrinsic(_load))
"""`load(table, row)` is that row of a contiguous table."""

store = cast(Callable[[NDArray[Any], Any, Vector], None], intrinsic(_store))
"""`store(table, row, vector)` replaces that row."""

spread = cast(Callable[[Any], Vector], intrinsic(_spread))
"""The vector with one uint8 or float64 in every lane."""

rounded = cast(Callable[[Vector], Vector], intrinsic(_rounded))
"""Each lane of a vector of floats, rounded to the nearest integer."""
