"""Are the tilings of every connected board without holes joined by flips?

dominosweep run results/flips.py rows=6 cols=6 --keep "not joined"
"""

# mypy: disable-error-code="assignment, call-overload"

import numpy as np

import dominosweep
from dominosweep import masks


@dominosweep.extend(
    "boards",
    where="connected and tilings > 1 and holes = 0",
    columns={"flip_classes": int, "joined": bool},
    compiled=True,
)
def flips(mask: int, tilings: int, rows: int, cols: int) -> tuple[int, bool]:
    """Into how many classes flips join a board's tilings."""
    found = np.empty(tilings, np.int64)  # Each tiling, by its horizontal dominoes.
    for index, (across, _) in enumerate(masks.tilings(mask, rows, cols)):
        found[index] = across
    found.sort()
    leader, classes = np.arange(tilings), tilings
    for index, across in enumerate(found):
        pairs = across & (across >> cols)  # One horizontal domino lies on another.
        while pairs:
            cell = pairs & -pairs
            pairs ^= cell
            a, b = index, np.searchsorted(found, across ^ cell ^ (cell << cols))
            while leader[a] != a:
                a = leader[a]
            while leader[b] != b:
                b = leader[b]
            leader[max(a, b)] = min(a, b)
            classes -= a != b
    return classes, classes == 1
