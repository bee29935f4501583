"""Bit operations for kernels.

In Numba, a uint64 combined with a plain integer becomes an int64 or a float64, so kernels write
their constants as ZERO and ONE.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import intrinsic

ZERO = np.uint64(0)
ONE = np.uint64(1)


def _popcount(typing_context: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


def _lowest(typing_context: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), emit


lowest = cast(Callable[[np.uint64], int], intrinsic(_lowest))
"""The place of the lowest set bit. Callable only inside a kernel."""

popcount = cast(Callable[[np.uint64], int], intrinsic(_popcount))
"""The number of set bits. Callable only inside a kernel."""
