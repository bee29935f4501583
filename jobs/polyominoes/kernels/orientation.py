"""Choosing one of a polyomino's 8 images to stand for the free polyomino.

Measure each cell (y, x) from the centre of the bounding box, in half cells. The representative is
the image with the greatest

    (height, sum of y, sum of x, sum of x * y, sum of y * y - x * x, masks of the rows).

So it is at least as high as wide, and its centre of mass is below and right of the box's centre.
The search keeps the first four as it goes, and asks here only about ties.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from dominosweep.jobs.common.kernels.jit import kernel

Places = NDArray[np.uint16]
Masks = NDArray[np.uint32]

STRIDE = 64
"""A cell's place is `row * STRIDE + col`."""
TOP = 1
"""The row of every polyomino's first cell."""

signed = cast(Callable[[Any], int], np.int64)
"""Widens an array's element in a kernel, where `int` would leave it unsigned."""


@kernel
def turned(image: int, y: int, x: int) -> tuple[int, int]:
    """A point after `image % 4` quarter turns clockwise, mirrored left to right from image 4 on."""
    y, x = (x, -y) if image & 1 else (y, x)
    y, x = (-y, -x) if image & 2 else (y, x)
    return y, -x if image & 4 else x


@kernel
def edges(places: Places) -> tuple[int, int, int]:
    """The first and last column, and the last row."""
    left, right, bottom = STRIDE, 0, 0
    for place in places:
        left, right = min(left, place % STRIDE), max(right, place % STRIDE)
        bottom = max(bottom, place // STRIDE)
    return left, right, bottom


@kernel
def draw_image(places: Places, image: int, masks: Masks) -> tuple[int, int]:
    """Write an image's rows to `masks`, with bit c for column c. Return its height and width."""
    left, right, bottom = edges(places)
    down, across = turned(image, bottom - TOP, right - left)
    for row in range(len(masks)):
        masks[row] = 0
    for place in places:
        y, x = turned(
            image, 2 * (place // STRIDE) - TOP - bottom, 2 * (place % STRIDE) - left - right
        )
        masks[(y + abs(down)) >> 1] |= 1 << ((x + abs(across)) >> 1)
    return abs(down) + 1, abs(across) + 1


@kernel
def stabiliser(places: Places, own: Masks, other: Masks) -> int:
    """A mask of the images that equal this shape, or 0 if it is not the representative.

    `own` and `other` are scratch space, a mask for each cell.
    """
    left, right, bottom = edges(places)
    sum_y = sum_x = cross = spread = 0
    for place in places:
        y, x = 2 * (place // STRIDE) - TOP - bottom, 2 * (place % STRIDE) - left - right
        sum_y, sum_x, cross, spread = sum_y + y, sum_x + x, cross + x * y, spread + y * y - x * x
    equal = 1
    for image in range(1, 8):
        down, _ = turned(image, bottom - TOP, right - left)
        y, x = turned(image, sum_y, sum_x)
        sign_y, sign_x = turned(image, 1, 1)
        lead = abs(down) - (bottom - TOP)
        lead = lead if lead else y - sum_y
        lead = lead if lead else x - sum_x
        lead = lead if lead else cross * sign_y * sign_x - cross
        lead = lead if lead else -2 * spread * (image & 1)
        if lead == 0:
            draw_image(places, 0, own)
            draw_image(places, image, other)
            for row in range(len(own)):
                lead = lead if lead else signed(other[row]) - signed(own[row])
        if lead > 0:
            return 0
        equal |= (lead == 0) << image
    return equal


@cache
def distinct_images(symmetry: str) -> NDArray[np.bool_]:
    """For each stabiliser, which images are rows: the first of each set that counts as the same."""
    turn = getattr(turned, "py_func", turned)
    points = [turn(image, 1, 2) for image in range(8)]  # Only the identity fixes this point.
    product = np.array([[points.index(turn(a, *point)) for point in points] for a in range(8)])
    allowed = {"free": 8, "one_sided": 4, "fixed": 1}[symmetry]
    # least[a, s] is the first image that counts as the same as symmetry s followed by a.
    least = product[:allowed, product].min(axis=0)
    members = (np.arange(256)[:, None] >> np.arange(8)) & 1 == 1
    is_repeat = members[:, None, :] & (least < np.arange(8)[:, None])
    return np.asarray(~is_repeat.any(axis=2))
