"""The broken-profile dynamic program: exact for a narrow board, and in Float64 for a rectangle."""

from collections import defaultdict

import numpy as np

from dominosweep.jobs.tiling.single.board import Cells, extent, reading_order


def count_by_frontiers(cells: Cells) -> int:
    """The number of tilings, in time exponential in the short side.

    Cells are visited in reading order, with a count for each set of later cells that the dominoes
    so far have covered. Bit k of a frontier stands for the cell k places ahead.
    """
    if not cells:
        return 1
    width, places = min(extent(cells)), list(reading_order(cells).values())
    present, ways, position = set(places), {0: 1}, places[0][0] * width + places[0][1]
    for line, place in places:
        skip, position = line * width + place - position, line * width + place
        beside = ((1 << 1, (line, place + 1)), (1 << width, (line + 1, place)))
        partners = [bit for bit, other in beside if other in present]
        following: defaultdict[int, int] = defaultdict(int)
        for earlier, count in ways.items():
            frontier = earlier >> skip
            if frontier & 1:
                following[frontier ^ 1] += count
                continue
            for partner in partners:
                if not frontier & partner:
                    following[frontier | partner] += count
        ways = following
    return ways.get(0, 0)


def count_in_float64(rows: int, cols: int) -> float:
    """The number of tilings of a rectangle by the broken-profile program, all in Float64.

    No count is ever the sum of more than two others, so the order of additions does not matter.
    """
    width = min(rows, cols)
    ways, half = np.zeros(1 << width), 1 << (width - 1)
    ways[0] = 1
    for cell in range(rows * cols):
        following = np.concatenate([ways[1::2], ways[0::2]])  # Already covered; paired downwards.
        if (cell + 1) % width:
            following[1:half:2] += ways[0::4]  # Paired rightwards.
        ways = following
    return float(ways[0])
