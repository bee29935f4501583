"""Artwork from a font: the built-in symbols, and words."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from fontTools.pens.basePen import BasePen
from fontTools.ttLib import TTFont
from numpy.typing import NDArray
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

from dominosweep.jobs.dobble.cards.packing import outline
from dominosweep.jobs.dobble.cards.sheets import Artwork
from dominosweep.jobs.dobble.cards.symbols import BLACK, INKS, PICTURES, Symbol
from dominosweep.pipeline.errors import BadInput, cause

Point = tuple[float, float]
Contour = list[tuple[Point, ...]]
"""A starting point, then lines (one point) and cubic curves (three)."""

_EM = 100
_NON_ZERO_WINDING = 1
_LEADING = 1.1 * _EM
_TURNS_INTO_ANOTHER = re.compile(r"[0689]*[69][0689]*|[01689]{2,}|[bdnpquMNWZ]")


class _Pen(BasePen):  # type: ignore[misc]
    def __init__(self, glyphs: Any, scale: float) -> None:
        super().__init__(glyphs)
        self.scale = scale
        self.contours: list[Contour] = []

    def _moveTo(self, point: Point) -> None:
        self.contours.append([])
        self._curveToOne(point)

    def _lineTo(self, point: Point) -> None:
        self._curveToOne(point)

    def _curveToOne(self, *points: Point) -> None:
        self.contours[-1].append(tuple((x * self.scale, y * self.scale) for x, y in points))


class Font:
    """A TrueType font at size 100."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                font = TTFont(file, fontNumber=0)
                self._names, self._glyphs = dict(font.getBestCmap()), font.getGlyphSet()
                self._scale = _EM / font["head"].unitsPerEm
        except Exception as error:  # A damaged font can fail in any way.
            raise self._unusable(error) from None

    @classmethod
    def bundled(cls, style: str) -> "Font":
        """One of the DejaVu fonts, which come with Matplotlib."""
        return cls(Path(matplotlib.get_data_path(), "fonts", "ttf", f"DejaVu{style}.ttf"))

    def _unusable(self, error: Exception) -> BadInput:
        return BadInput(f"Cannot use the font {self.path}: {cause(error)}. Name a TrueType file.")

    @cached_property
    def pdf_name(self) -> str:
        """The name under which text can be set in this font."""
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:16]
        try:
            pdfmetrics.registerFont(ttfonts.TTFont(name, str(self.path)))
        except Exception as error:
            raise self._unusable(error) from None
        return name

    def has(self, letter: str) -> bool:
        """Whether the letter has a glyph."""
        return ord(letter) in self._names

    def width(self, text: str) -> float:
        """The width of the text."""
        return float(sum(self._glyphs[self._names[ord(c)]].width for c in text) * self._scale)

    def contours(self, letter: str) -> list[Contour]:
        """The glyph's outlines."""
        pen = _Pen(self._glyphs, self._scale)
        self._glyphs[self._names[ord(letter)]].draw(pen)
        return pen.contours

    def points(self, text: str, x: float = 0, y: float = 0) -> list[Point]:
        """Points whose convex hull holds the text: a curve stays among its control points."""
        points = []
        for letter in text:
            steps = (step for contour in self.contours(letter) for step in contour)
            points += [(x + dx, y + dy) for step in steps for dx, dy in step]
            x += self.width(letter)
        return points


def symbol_artwork(symbols: Sequence[Symbol]) -> list[Artwork]:
    """The built-in symbols."""
    regular, bold = Font.bundled("Sans"), Font.bundled("Sans-Bold")
    return [
        _picture(symbol, bold if symbol.text.isascii() else regular)
        if symbol in PICTURES
        else _word(symbol.text, symbol.colour, bold)
        for symbol in symbols
    ]


def _picture(symbol: Symbol, font: Font) -> Artwork:
    contours, points = font.contours(symbol.text), font.points(symbol.text)
    line = float(np.ptp(points, axis=0).mean()) * (0.001 if symbol.is_drawing else 0.016)

    def paint(canvas: Canvas, parts: list[Contour], colour: str, *, edged: bool) -> None:
        path = canvas.beginPath()
        for [start], *steps in parts:
            path.moveTo(*start)
            for step in steps:
                (path.lineTo if len(step) == 1 else path.curveTo)(*np.ravel(step).tolist())
            path.close()
        canvas.setFillColor(colour)
        canvas.drawPath(path, stroke=edged, fill=True, fillMode=_NON_ZERO_WINDING)

    def draw(canvas: Canvas) -> None:
        canvas.setStrokeColor(BLACK)
        canvas.setLineJoin(1)
        canvas.setLineWidth(2 * line)
        for contour in contours if symbol.is_drawing else ():
            paint(canvas, [contour], symbol.colour, edged=False)
        paint(canvas, contours, BLACK, edged=True)
        if not symbol.is_drawing:
            paint(canvas, contours, symbol.colour, edged=False)

    return Artwork(_padded(points, line, line), draw)


def _padded(points: Sequence[Point], across: float, up: float) -> NDArray[np.float64]:
    box = [(x, y) for x in (-across, across) for y in (-up, up)]
    return outline((outline(points)[:, None] + box).reshape(-1, 2))


def word_artwork(words: Sequence[str], font_file: Path | None = None) -> list[Artwork]:
    """Each word in a colour of its own. A word that would print wrongly is refused."""
    fonts = [Font(font_file)] if font_file else list(map(Font.bundled, ("Sans-Bold", "Sans")))
    serifs = fonts if font_file else [Font.bundled("Serif-Bold")]  # Without serifs, I is a bar.
    return [
        _word(word, ink, _font_for(word, fonts if word.strip("Il") else serifs))
        for word, ink in zip(words, cycle(INKS))
    ]


def _font_for(word: str, fonts: Sequence[Font]) -> Font:
    for letter in word:
        is_mark = unicodedata.category(letter) in ("Mc", "Mn", "Cf") and letter > "\u036f"
        if is_mark or unicodedata.bidirectional(letter) in ("R", "AL"):
            raise BadInput(
                f"Cannot print {word!r}: its letters must be joined or set from right to left. "
                "Save the words as pictures, and use --images."
            )
    for font in fonts:
        if all(map(font.has, word)) and font.points(word):
            return font
    letter = next((letter for letter in word if not fonts[-1].has(letter)), word[0])
    raise BadInput(
        f"Cannot print {word!r}: the font {fonts[-1].path.name} has no {letter!r} "
        f"(U+{ord(letter):04X}). Name a TrueType font that has it with --font."
    )


def _wrapped(word: str, font: Font) -> list[str]:
    """Break a long phrase at its most central space, and its halves again if they are long."""
    breaks = [(word[:at], word[at + 1 :]) for at, letter in enumerate(word) if letter == " "]
    if not breaks or font.width(word) < 4 * _EM:
        return [word]
    halves = min(breaks, key=lambda pair: max(map(font.width, pair)))
    return [
        line
        for half in halves
        for line in (_wrapped(half, font) if font.width(half) > 8 * _EM else [half])
    ]


def _word(word: str, colour: str, font: Font) -> Artwork:
    lines = [
        (text, -font.width(text) / 2, -row * _LEADING)
        for row, text in enumerate(_wrapped(word, font))
    ]
    points, name = [point for line in lines for point in font.points(*line)], font.pdf_name
    half = font.width(word) * 0.45 if _TURNS_INTO_ANOTHER.fullmatch(word) else 0
    under = min(y for _, y in points) - 0.15 * _EM
    points += [(x, under + y) for x in (-half, half) for y in (0, 0.08 * _EM) if half]

    def draw(canvas: Canvas) -> None:
        canvas.setFillColor(colour)
        canvas.setFont(name, _EM)
        for text, x, y in lines:
            canvas.drawString(x, y, text)
        if half:
            canvas.rect(-half, under, 2 * half, 0.08 * _EM, stroke=False, fill=True)

    # Leave room at both ends: without it, two words side by side would read as one.
    return Artwork(_padded(points, 0.13 * _EM, 0.06 * _EM), draw, _EM)
