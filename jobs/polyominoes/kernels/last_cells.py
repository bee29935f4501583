"""Judging many choices of a polyomino's last cell at once, in one vector of 16-bit lanes.

Numba has no vector type, so the arithmetic is emitted as LLVM's, which any processor can run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dominosweep.jobs.polyominoes.kernels.orientation import STRIDE, TOP

SIDES = (1, STRIDE, -1, -STRIDE)
"""From a place to its neighbours, in the order in which they join the queue."""
QUEUE_LANES = 12

_LANES = QUEUE_LANES + len(SIDES)
_LANE = ir.IntType(16)
_VECTOR = ir.VectorType(_LANE, _LANES)


@dataclass(frozen=True)
class _Lanes:
    """A vector in the code being built. Sums may wrap, as long as what is compared fits a lane."""

    builder: Any
    value: Any

    def apply(self, operation: str, other: "_Lanes | int", *first: str) -> "_Lanes":
        right = _VECTOR([other] * _LANES) if isinstance(other, int) else other.value
        return _Lanes(self.builder, getattr(self.builder, operation)(*first, self.value, right))

    def __add__(self, other: "_Lanes | int") -> "_Lanes":
        return self.apply("add", other)

    def __sub__(self, other: "_Lanes | int") -> "_Lanes":
        return self.apply("sub", other)

    def __mul__(self, other: "_Lanes | int") -> "_Lanes":
        return self.apply("mul", other)

    def __and__(self, other: "_Lanes | int") -> "_Lanes":
        return self.apply("and_", other)

    def compare(self, relation: str, other: "_Lanes | int") -> "_Lanes":
        return self.apply("icmp_signed", other, relation)

    def choose(self, if_true: "_Lanes", if_false: "_Lanes") -> "_Lanes":
        return _Lanes(self.builder, self.builder.select(self.value, if_true.value, if_false.value))

    def least(self, other: "_Lanes") -> "_Lanes":
        return self.compare("<", other).choose(self, other)

    def greatest(self, other: "_Lanes") -> "_Lanes":
        return self.compare(">", other).choose(self, other)


def _verdicts(places: _Lanes, *shape: _Lanes) -> tuple[_Lanes, _Lanes, _Lanes]:
    """The first four terms of the order in `orientation`, with each place added to the shape."""
    cells, left, right, bottom, sum_x, sum_y, sum_xy, imbalance = shape
    y, x = places.apply("udiv", STRIDE), places.apply("urem", STRIDE)
    left, right, bottom = left.least(x), right.greatest(x), bottom.greatest(y)
    sum_x, sum_y, sum_xy = sum_x + x, sum_y + y, sum_xy + x * y
    # The same sums in half cells from the centre of the box.
    centre_x, centre_y = left + right, bottom + TOP
    mass_x, mass_y = sum_x * 2 - cells * centre_x, sum_y * 2 - cells * centre_y
    cross = sum_xy * 4 - centre_y * sum_x * 2 - centre_x * mass_y
    # Each lead is positive, 0 or negative as the shape beats, ties or loses to some of its images.
    extra_height = bottom - TOP - right + left
    over_transpose = extra_height.compare("==", 0).choose(mass_y - mass_x, extra_height)
    nearer_axis = mass_x.least(mass_y)
    over_mirrors = nearer_axis.compare("==", 0).choose(cross, nearer_axis)
    lead = over_transpose.least(over_mirrors).least(mass_x.greatest(mass_y))
    is_balanced = (imbalance + ((x + y) & 1) * 2).compare("==", 1)
    return lead.compare(">", 0), lead.compare("==", 0), is_balanced


def _judge(typing_context: Any, queue: Any, first: Any, cell: Any, shape: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def in_every_lane(number: Any) -> _Lanes:
            zero = ir.IntType(32)(0)
            one = builder.insert_element(_VECTOR(None), builder.trunc(number, _LANE), zero)
            lanes = ir.VectorType(zero.type, _LANES)(None)
            return _Lanes(builder, builder.shuffle_vector(one, one, lanes))

        data = context.make_array(queue)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())
        queued = _Lanes(builder, builder.load(address, align=2, typ=_VECTOR))
        steps = _Lanes(builder, _VECTOR([0] * QUEUE_LANES + list(SIDES)))
        places = steps.compare("==", 0).choose(queued, in_every_lane(arguments[2]) + steps)
        numbers = (builder.extract_value(arguments[3], index) for index in range(len(shape)))
        masks = [
            builder.zext(builder.bitcast(flags.value, ir.IntType(_LANES)), ir.IntType(64))
            for flags in _verdicts(places, *map(in_every_lane, numbers))
        ]
        return context.make_tuple(builder, signature.return_type, masks)

    number = types.int64
    return types.UniTuple(number, 3)(queue, number, number, types.UniTuple(number, 8)), emit


judge = cast(Callable[[Any, int, int, tuple[int, ...]], tuple[int, int, int]], intrinsic(_judge))
"""`judge(queue, first, cell, shape)` adds each of 16 places to a shape.

They are `QUEUE_LANES` places from `queue[first]` on, and then the neighbours of `cell`. Those are
not read from the queue, since a vector load stalls on what has just been written.

It returns three masks of the lanes: where the result is surely a representative, where a tie leaves
that open, and where its colours balance. The shape is the final number of cells, then its own left,
right, bottom, sums of x, y and x * y, and imbalance. Callable only inside a kernel.
"""
