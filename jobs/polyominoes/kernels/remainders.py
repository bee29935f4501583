"""The ways in which dominoes can cover the cells of a box that are decided so far.

A remainder is a mask of the frontier's cells that are left for later dominoes to cover. A partial
shape has a set of remainders, and that set is all that its completions need to know about its
tilings. Far fewer sets occur than states, so each is stored once and known by its number.

A member of a set is `remainder * 2 + several`, where `several` says that more than one partial
tiling leaves that remainder. It is always 0 unless tilings are to be unique.
"""

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.bits import popcount
from dominosweep.jobs.common.kernels.jit import kernel

Numbers = NDArray[np.int32]

_SCATTER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def advance_sets(
    starts: Numbers, members: Numbers, wanted: NDArray[np.bool_], width: int, col: int, unique: bool
) -> tuple[Numbers, Numbers, Numbers]:
    """Apply each wanted choice to each set. Set s is `members[starts[s]:starts[s + 1]]`.

    The choices are those of a `Step`. The result is `successors[s, choice]`, which is -1 where no
    completion could pass the test, and the starts and members of the new sets.
    """
    successors = np.full(wanted.shape, -1, np.int32)
    most = wanted.sum()
    new_starts, new_members = np.zeros(most + 1, np.int32), np.empty(3 * len(members), np.int32)
    bits = int(np.log2(most + 1)) + 2
    table, digests = np.full(1 << bits, -1, np.int32), np.empty(most, np.uint64)
    ways = np.zeros(1 << width, np.int8)  # Of the set being built, by remainder; 2 means several.
    cap, found = 2 if unique else 1, 0
    here, left = 1 << col, (1 << col) >> 1
    for source in range(len(wanted)):
        for choice in range(2):
            if not wanted[source, choice]:
                continue
            begin = end = new_starts[found]
            for index in range(starts[source], starts[source + 1]):
                remainder, count = members[index] >> 1, 1 + (members[index] & 1)
                other = -1
                if col == width:
                    remainder = _mirrored(remainder, width) if choice else remainder
                elif choice:
                    # The new cell must cover an uncovered cell above it. Otherwise it waits, or
                    # covers an uncovered cell on its left.
                    other = remainder ^ left if remainder & (here | left) == left != 0 else -1
                    remainder ^= here
                elif remainder & here:
                    continue
                for each in (remainder, other):
                    if each >= 0:
                        new_members[end] = each
                        end += ways[each] == 0
                        ways[each] = min(ways[each] + count, cap)

            digest, can_pass = np.uint64(0), False
            for index in range(begin, end):
                several = ways[new_members[index]] - 1
                new_members[index] = 2 * new_members[index] + several
                can_pass |= several == 0
                mixed = np.uint64(new_members[index] + 1) * _SCATTER
                digest += (mixed ^ (mixed >> np.uint64(29))) * _SCATTER  # A sum ignores the order.
            if can_pass:
                slot = np.int64(digest >> np.uint64(64 - bits))
                while table[slot] >= 0:
                    known = table[slot]
                    first, last = new_starts[known], new_starts[known + 1]
                    if digests[known] == digest and last - first == end - begin:
                        same = True
                        for index in range(first, last):
                            same &= ways[new_members[index] >> 1] == 1 + (new_members[index] & 1)
                        if same:
                            break
                    slot = (slot + 1) & (len(table) - 1)
                if table[slot] < 0:
                    table[slot], digests[found], new_starts[found + 1] = found, digest, end
                    found += 1
                successors[source, choice] = table[slot]
            for index in range(begin, end):
                ways[new_members[index] >> 1] = 0
    return successors, new_starts[: found + 1], new_members[: new_starts[found]]


@kernel
def _mirrored(remainder: int, width: int) -> int:
    image = 0
    for col in range(width):
        image = (image << 1) | ((remainder >> col) & 1)
    return image


@kernel
def fewest_to_pass(starts: Numbers, members: Numbers) -> NDArray[np.int8]:
    """For each set, the fewest cells left uncovered by a remainder that could still pass the test.

    Each of those takes one more cell, and a shape that ends here passes if there are none.
    """
    fewest = np.empty(len(starts) - 1, np.int8)
    for number in range(len(fewest)):
        least = 64
        for index in range(starts[number], starts[number + 1]):
            least = min(least, 64 if members[index] & 1 else popcount(np.uint64(members[index])))
        fewest[number] = least
    return fewest
