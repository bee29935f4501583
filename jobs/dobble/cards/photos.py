"""Artwork from a folder of pictures.

Cards are white, so a picture is laid on white and cut to the outline of what is left. Clip art
then packs by its own shape, whether its background was transparent or white.
"""

import contextlib
import hashlib
import io
import os
import re
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageCms, ImageOps, UnidentifiedImageError
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from dominosweep.jobs.dobble.cards.packing import outline
from dominosweep.jobs.dobble.cards.sheets import Artwork
from dominosweep.jobs.dobble.decks.pairs import Progress
from dominosweep.pipeline.errors import BadInput, cause, note, some_of

_WHITE = 244
_ROUNDING = 0.09
_ALIKE = 6


@dataclass(frozen=True)
class _Photo:
    artwork: Artwork
    digest: bytes
    miniature: NDArray[np.int16]


def folder_artwork(
    folder: Path, wanted: int, pixels: int, progress: Progress | None = None
) -> list[Artwork]:
    """Up to `wanted` different pictures, by name, each at most `pixels` on its longer side."""
    try:
        waiting = sorted((p for p in folder.iterdir() if p.name[0] != "."), key=_natural_order)
    except OSError as error:
        raise BadInput(f"--images {folder}: {cause(error)}. Name a folder of pictures.") from None
    photos: dict[bytes, tuple[str, _Photo]] = {}
    skipped, twins = defaultdict(list), []
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    with warnings.catch_warnings(action="ignore"), contextlib.ExitStack() as stack:
        stack.callback(pool.shutdown, cancel_futures=True)
        while waiting and (short := wanted - len(photos)):
            paths, waiting = waiting[:short], waiting[short:]
            for path, photo in zip(paths, pool.map(lambda p: _read(p, pixels), paths), strict=True):
                if isinstance(photo, str):
                    skipped[photo].append(path.name)
                elif photo.digest in photos:
                    twins.append(f"{path.name!r} and {photos[photo.digest][0]!r}")
                else:
                    photos[photo.digest] = path.name, photo
                if progress:
                    progress(len(photos) / wanted)
    for reason, names in skipped.items():
        note(f"Skipped {some_of(names)}: {reason}.")
    for pair in twins:
        note(f"{pair} are identical, so only one is used.")
    _note_lookalikes(dict(photos.values()))
    if waiting:
        note(f"The deck needs {wanted} pictures. Skipped: {some_of([p.name for p in waiting])}.")
    return [photo.artwork for _, photo in photos.values()]


def _natural_order(path: Path) -> tuple[list[str], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [part.zfill(30) if part.isdigit() else part for part in parts], path.name


def _note_lookalikes(photos: dict[str, _Photo]) -> None:
    """A copy that was resized, turned or saved again has other pixels, but the same miniature."""
    names, miniatures = list(photos), np.array([photo.miniature for photo in photos.values()])
    for index in range(1, len(names)):
        turns = np.array([np.rot90(miniatures[index], turn) for turn in range(4)])
        distances = np.abs(miniatures[:index, None] - turns).max(axis=(2, 3, 4)).min(axis=1)
        if distances.min() <= _ALIKE:
            pair = f"{names[index]!r} and {names[distances.argmin()]!r}"
            note(f"{pair} look identical. Both are used; replace one if players could mix them up.")


def _read(path: Path, pixels: int) -> _Photo | str:
    """The picture, or why the file is skipped."""
    if not path.is_file():
        return "not a file, and folders inside are not searched"
    try:
        with Image.open(path, formats=("JPEG", "PNG")) as source:
            # A JPEG can be decoded at a half, a quarter or an eighth of its size.
            source.draft(None, (pixels, pixels))
            ImageOps.exif_transpose(source, in_place=True)
            image = _on_white(source, 2 * pixels)
    except UnidentifiedImageError:
        return "not PNG or JPEG"
    except Image.DecompressionBombError:
        return f"over the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0) // 10**6} megapixels"
    except Exception as error:  # A damaged file can fail in any way.
        return f"unreadable ({cause(error)})"
    box = _ink(image).getbbox()
    if box is None:
        return "nothing would show on a white card"
    image = image.crop(box)
    digest = hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()
    miniature = np.asarray(image.resize((16, 16), Image.Resampling.BICUBIC), np.int16)
    image.thumbnail((pixels, pixels), Image.Resampling.LANCZOS)
    return _Photo(_artwork(image), digest, miniature)


def _on_white(source: Image.Image, pixels: int) -> Image.Image:
    """The picture on a white ground, in sRGB, and scaled down to a workable size."""
    image, profile = source, source.info.get("icc_profile")
    if image.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        image = image.crop(image.getbbox())
        image, layer = Image.new("RGB", image.size, "white"), image
        image.paste(layer, mask=layer)
    elif image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    image = image.reduce(max(max(image.size) // pixels, 1))
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            image = converted or image
    return image.convert("RGB")


def _ink(image: Image.Image) -> Image.Image:
    red, green, blue = image.split()
    darkest = ImageChops.darker(red, ImageChops.darker(green, blue))
    return darkest.point([255] * _WHITE + [0] * (256 - _WHITE))


def _artwork(image: Image.Image) -> Artwork:
    (width, height), ink = image.size, np.asarray(_ink(image))[::-1] > 0
    if ink[[0, 0, -1, -1], [0, -1, 0, -1]].all() or not ink.any():
        radius = _ROUNDING * min(width, height)
        arc = radius * np.exp(2j * np.pi * np.arange(72) / 72)
        centres = [
            complex(x, y) for x in (radius, width - radius) for y in (radius, height - radius)
        ]
        points = np.add.outer(centres, arc).ravel()
    else:
        rows = np.flatnonzero(ink.any(axis=1))
        ends = np.stack([ink[rows].argmax(axis=1), width - ink[rows, ::-1].argmax(axis=1)])
        points = np.add.outer((ends + 1j * rows).ravel(), [0, 1j]).ravel()
    corners, jpeg = outline(np.stack([points.real, points.imag], axis=1)), io.BytesIO()
    image.info.clear()
    image.save(jpeg, "JPEG", quality=88, subsampling=0)

    def draw(canvas: Canvas) -> None:
        path = canvas.beginPath()
        path.moveTo(*corners[0])
        for corner in corners[1:]:
            path.lineTo(*corner)
        path.close()
        canvas.clipPath(path, stroke=False)
        canvas.drawImage(ImageReader(io.BytesIO(jpeg.getvalue())), 0, 0, width, height)

    return Artwork(corners, draw)
