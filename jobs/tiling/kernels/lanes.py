"""A loop over vectors of bytes. Written as a kernel, LLVM vectorises it along the wrong axis."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

LANES = 32


def _sum_rows(typing_context: Any, table: Any, rows: Any, out: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, rows, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.IntType(8), LANES)
        source, target = (builder.bitcast(a.data, vector.as_pointer()) for a in (table, out))
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, rows.nitems) as loop:
            row = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), ir.IntType(64))
            flags = builder.load(builder.gep(source, [row]), align=1)
            builder.store(builder.add(builder.load(total), flags), total)
        builder.store(builder.load(total), target, align=1)
        return context.get_dummy_value()

    return types.void(types.uint8[:, ::1], types.uint32[::1], types.uint8[::1]), emit


sum_rows = cast(
    Callable[[NDArray[np.uint8], NDArray[np.uint32], NDArray[np.uint8]], None], intrinsic(_sum_rows)
)
"""Set `out` to `table[rows].sum(axis=0)` modulo 256, for a table `LANES` wide. Only in a kernel."""
