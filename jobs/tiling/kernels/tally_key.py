"""One word that fixes a board's cells, its tilings and its five flags."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import popcount
from dominosweep.jobs.common.kernels.jit import kernel
from dominosweep.jobs.tiling.kernels.bitboard import grid_of


def tally_key(
    rows: int, cols: int, columns: Mapping[str, Callable[[Any], NDArray[Any]]], picked: Any
) -> NDArray[np.uint32]:
    """The words of the picked boards of a batch."""
    given = (columns[n](picked) for n in ("mask", "components", "components_balanced", "tilings"))
    return _keys(grid_of(rows, cols).dark, *given)


@kernel
def _keys(
    dark: np.uint64,
    masks: NDArray[np.uint64],
    components: NDArray[Any],
    balanced: NDArray[np.bool_],
    tilings: NDArray[Any],
) -> NDArray[np.uint32]:
    """A board with a tiling passes the component test, and so the colour test.

    The sum of those two flags and the tilings therefore fixes all three. It fits 24 bits, since no
    board of 64 cells has more tilings than the chessboard's 12,988,816.
    """
    keys = np.empty(masks.size, np.uint32)
    for index in range(masks.size):
        cells = popcount(masks[index])
        level = tilings[index] + balanced[index] + (2 * popcount(masks[index] & dark) == cells)
        keys[index] = (np.int64(level) << 8) | (cells << 1) | (components[index] == 1)
    return keys
