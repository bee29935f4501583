"""Sixteen Float64 values as one value in a kernel, and exact modular products of them.

The vectors are spelled out for LLVM, which splits them to fit any processor, so nothing depends
on its loop vectoriser. Every function here is callable only inside a kernel, and checks no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

WIDTH = 16

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INT32 = ir.IntType(32)
_INTEGERS = ir.VectorType(_INT32, WIDTH)
_ROUNDER = ir.Constant(_DOUBLES, [1.5 * 2.0**52] * WIDTH)
_SPLITTER = ir.Constant(_DOUBLES, [1.5 * 2.0**99] * WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)  # type: ignore[no-untyped-call]


_LANES = _LanesType()


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function from one that emits its code. Arrays reach it as pointers."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            given = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in given
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        def typed(typing_context: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


def _row(builder: Any, array: Any, row: Any) -> Any:
    return builder.bitcast(
        builder.gep(array, [builder.mul(row, row.type(WIDTH))]), _DOUBLES.as_pointer()
    )


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{WIDTH}f64")
    return builder.call(fused, [a, b, c])


def _spread(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.Constant(_DOUBLES, ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(one, one, ir.Constant(_INTEGERS, None))


def _reduced(builder: Any, value: Any, modulus: Any, near: Any = None) -> Any:
    """The value, less the multiple of p that is nearest to it, or to `near`."""
    prime, reciprocal = (_spread(builder, x) for x in cgutils.unpack_tuple(builder, modulus))
    quotient = builder.fsub(_fma(builder, near or value, reciprocal, _ROUNDER), _ROUNDER)
    return _fma(builder, builder.fneg(quotient), prime, value)


@_operation(_LANES)
def spread(builder: Any, value: Any) -> Any:
    """A float in every lane."""
    return _spread(builder, value)


@_operation(_LANES)
def load(builder: Any, array: Any, row: Any) -> Any:
    """A row of an array that is WIDTH wide."""
    return builder.load(_row(builder, array, row), align=8)


@_operation(types.none)
def store(builder: Any, array: Any, row: Any, value: Any) -> None:
    """The inverse of `load`."""
    builder.store(value, _row(builder, array, row), align=8)


@_operation(_LANES)
def look_up(builder: Any, table: Any, offset: Any, places: Any) -> Any:
    """In each lane, the entry `offset + place` of a flattened table."""
    start, indices = builder.gep(table, [offset]), builder.fptosi(places, _INTEGERS)
    found = ir.Constant(_DOUBLES, ir.Undefined)
    for lane in map(_INT32, range(WIDTH)):
        index = builder.zext(builder.extract_element(indices, lane), offset.type)
        found = builder.insert_element(found, builder.load(builder.gep(start, [index])), lane)
    return found


@_operation(_LANES)
def subtract(builder: Any, a: Any, b: Any) -> Any:
    """a - b, not reduced."""
    return builder.fsub(a, b)


@_operation(_LANES)
def add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """total + a * b, not reduced. It is exact below 2^53."""
    return _fma(builder, a, b, total)


@_operation(_LANES)
def where_bit(builder: Any, numbers: Any, bit: Any, if_set: Any, if_clear: Any) -> Any:
    """Choose in each lane by one bit of a whole number."""
    # Adding 2^52 puts a whole number in the low bits, and a blend looks only at the top one.
    words = ir.VectorType(ir.IntType(64), WIDTH)
    low = builder.fadd(numbers, ir.Constant(_DOUBLES, [2.0**52] * WIDTH))
    shift = builder.bitcast(builder.sub(bit.type(63), bit), ir.DoubleType())
    top = builder.shl(builder.bitcast(low, words), builder.bitcast(_spread(builder, shift), words))
    return builder.select(builder.icmp_signed("<", top, ir.Constant(words, None)), if_set, if_clear)


@_operation(types.boolean)
def any_zero(builder: Any, value: Any) -> Any:
    """Whether some lane is zero."""
    zeros = builder.fcmp_ordered("==", value, ir.Constant(_DOUBLES, None))
    bits = builder.bitcast(zeros, ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_operation(_LANES)
def reduce(builder: Any, value: Any, modulus: Any) -> Any:
    """A whole number below 2^53 in size, less the nearest multiple of p. `modulus` is (p, 1/p)."""
    return _reduced(builder, value, modulus)


@_operation(_LANES)
def times(builder: Any, a: Any, b: Any, modulus: Any) -> Any:
    """A number congruent to a * b and less than p in size, if p < 2^48 and |a * b| <= 4p^2.

    The rounded product h and its error l = fma(a, b, -h) add up to a * b exactly, and |l| <= p/8.
    The quotient q is at most 2^50, so it is within 3/4 of h/p. Then h - q * p is a whole number
    of size at most 3p/4, which a fused multiply-add gives exactly. A multiple of p becomes 0.
    """
    high = builder.fmul(a, b)
    low = _fma(builder, a, b, builder.fneg(high))
    return builder.fadd(_reduced(builder, high, modulus), low)


@_operation(_LANES)
def dot(builder: Any, modulus: Any, *factors: Any) -> Any:
    """a * b + c * d + e * f, or fewer, with one reduction. Each factor is at most 1.1p in size.

    Added to 1.5 * 2^99, the sum is rounded to a multiple of 2^47, and a fused multiply-add recovers
    each rounding error exactly. The sum is below 4p^2, so the result is at most 3p/4 in size.
    """
    running, low = _SPLITTER, None
    for a, b in zip(factors[::2], factors[1::2], strict=True):
        before, running = running, _fma(builder, a, b, running)
        error = _fma(builder, a, b, builder.fsub(before, running))
        low = error if low is None else builder.fadd(low, error)
    high = builder.fsub(running, _SPLITTER)
    return builder.fadd(_reduced(builder, high, modulus, builder.fadd(high, low)), low)
