"""One word that fixes a board's cells, its tilings and its five flags."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel

_READ = ("cells", "imbalance", "components", "components_balanced", "tilings")


def tally_key(columns: Mapping[str, Callable[[Any], NDArray[Any]]], picked: Any) -> NDArray[Any]:
    """The words of the picked boards of a batch."""
    return _keys(*(columns[name](picked) for name in _READ))


@kernel
def _keys(
    cells: NDArray[Any],
    imbalances: NDArray[Any],
    components: NDArray[Any],
    balanced: NDArray[np.bool_],
    tilings: NDArray[Any],
) -> NDArray[np.uint32]:
    """A board with a tiling passes the component test, and so the colour test.

    The sum of those two flags and the tilings therefore fixes all three. It fits 24 bits, since no
    board of 64 cells has more tilings than the chessboard's 12,988,816.
    """
    keys = np.empty(cells.size, np.uint32)
    for index in range(cells.size):
        level = np.int64(tilings[index]) + balanced[index] + (imbalances[index] == 0)
        keys[index] = (level << 8) | (cells[index] << 1) | (components[index] == 1)
    return keys
