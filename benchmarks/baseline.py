"""The per-board baseline: the best simple way to count each 6x6 board's tilings on its own.

It is the broken-profile program with the live profiles in a bitmask, stopping when none is left.
It gives the count alone, where the `boards` job also gives components, flags and a tally.
"""

import time
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from dominosweep.jobs.common.kernels.bits import ONE, ZERO, popcount
from dominosweep.jobs.tiling.kernels.board_tally import board_tally

SIDE = 6


def _total_tilings(start: int, stop: int) -> int:
    ways = np.zeros((2, 1 << SIDE), np.int64)
    total = 0
    for mask in range(start, stop):
        live, now, col = ONE, 0, 0
        ways[0, 0] = 1
        for cell in range(SIDE * SIDE):
            rest = mask >> cell
            born = ZERO
            while live:
                profile = popcount((live & (ZERO - live)) - ONE)
                live &= live - ONE
                count, ways[now, profile] = ways[now, profile], 0
                if not rest & 1 or profile & 1:
                    ways[1 - now, profile >> 1] += count
                    born |= ONE << np.uint64(profile >> 1)
                    continue
                if col < SIDE - 1 and rest & 2 and not profile & 2:
                    ways[1 - now, profile >> 1 | 1] += count
                    born |= ONE << np.uint64(profile >> 1 | 1)
                if rest >> SIDE & 1:
                    ways[1 - now, (profile | 1 << SIDE) >> 1] += count
                    born |= ONE << np.uint64((profile | 1 << SIDE) >> 1)
            live, now, col = born, 1 - now, col + 1 if col < SIDE - 1 else 0
            if not live:
                break
        total += ways[now, 0]
        ways[now, 0] = 0
    return total


def nanoseconds_per_board(ranges: int = 64) -> float:
    """CPU time on one core, over seeded ranges of masks. The totals are checked as well."""
    total_tilings = cast(Callable[[int, int], int], cast(Any, numba.njit)(_total_tilings))
    total_tilings(0, 1)
    length = 1 << 18
    blocks = np.random.default_rng(0).integers(2 ** (SIDE * SIDE) // length, size=ranges).tolist()
    started = time.process_time()
    totals = [total_tilings(block * length, (block + 1) * length) for block in blocks]
    seconds = time.process_time() - started
    for block, total in zip(blocks, totals, strict=True):
        tally = board_tally(SIDE, SIDE, block * length, (block + 1) * length)
        if total != sum(groups["sum_tilings"].sum() for groups in tally):
            raise SystemExit(f"The baseline and the kernel disagree on block {block}.")
    return seconds / (ranges * length) * 1e9
