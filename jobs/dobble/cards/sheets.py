"""Round cards on sheets of paper, as a PDF."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray
from reportlab import rl_config
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from dominosweep.jobs.dobble.cards.packing import Placement, pack
from dominosweep.jobs.dobble.decks.making import Deck
from dominosweep.jobs.dobble.decks.pairs import Progress
from dominosweep.pipeline.errors import BadInput, note

PAPERS = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}
MIN_DIAMETER, MAX_BLEED = 30, 10

_BORDER, _GUTTER, _MARK = 6, 2, 4
_READABLE_POINTS = 6


@dataclass(frozen=True)
class Artwork:
    """A symbol that is ready to print: built in, a word or a picture.

    `draw` puts no ink outside `outline`, a polygon from `packing.outline`.
    """

    outline: NDArray[np.float64]
    draw: Callable[[Canvas], None]
    letter_size: float | None = None
    """The font size of a word, in the outline's units."""


@dataclass(frozen=True)
class Sheet:
    """Where the cards go. Lengths are in millimetres."""

    paper: str
    diameter: float
    bleed: float
    outline: bool

    def __post_init__(self) -> None:
        if self.paper not in PAPERS:
            raise BadInput(f"--paper {self.paper!r} is not known. Choose a4 or letter.")
        if not 0 <= self.bleed <= MAX_BLEED:
            raise BadInput(f"--bleed {self.bleed:g} is out of range. Choose 0 to {MAX_BLEED} mm.")
        widest = round(PAPERS[self.paper][0] - 2 * (_BORDER + self.bleed), 6)
        if not MIN_DIAMETER <= self.diameter <= widest:
            raise BadInput(
                f"--size {self.diameter:g} is out of range. With this paper and bleed, a card is "
                f"from {MIN_DIAMETER} to {widest:g} mm across."
            )

    @property
    def picture_pixels(self) -> int:
        """The pixels that give 300 dots an inch in a picture two thirds as wide as a card."""
        return round(self.diameter * 2 / 3 / 25.4 * 300)

    def centres(self) -> list[tuple[float, float]]:
        """The centres of a page's cards in reading order, measured from its bottom left."""
        pitch = self.diameter + 2 * self.bleed + _GUTTER

        def spread(length: float) -> list[float]:
            count = int((length - 2 * _BORDER + _GUTTER) / pitch + 1e-9)
            return [length / 2 + (place - (count - 1) / 2) * pitch for place in range(count)]

        across, up = map(spread, PAPERS[self.paper])
        return [(x, y) for y in reversed(up) for x in across]


def write_pdf(
    file: IO[bytes],
    deck: Deck,
    artwork: Sequence[Artwork],
    sheet: Sheet,
    seed: int,
    progress: Progress | None = None,
) -> int:
    """Write the shuffled deck, and return the number of pages. A seed fixes every byte."""
    rng = np.random.default_rng(seed)
    cards = rng.permutation(rng.permutation(len(artwork)).astype(np.int32)[deck.cards])
    placements = pack([each.outline for each in artwork], cards, rng, progress)
    placed = [
        list(zip(*card, strict=True)) for card in zip(cards.tolist(), placements, strict=True)
    ]
    _note_small_print(artwork, placed, sheet)
    rl_config.useA85 = 0  # Store pictures as binary: ASCII85 makes them a quarter larger.
    width, height = PAPERS[sheet.paper]
    canvas = Canvas(file, pagesize=(width * mm, height * mm), invariant=True, pageCompression=True)
    canvas.setTitle(f"{len(cards)} cards of {cards.shape[1]} symbols, from seed {seed}")
    canvas.setCreator("dominosweep")
    canvas.setViewerPreference("PrintScaling", "None")
    for symbol, each in enumerate(artwork):  # Stored once, however many cards have it.
        canvas.beginForm(f"symbol{symbol}", *each.outline.min(0) - 1, *each.outline.max(0) + 1)
        each.draw(canvas)
        canvas.endForm()
    centres = sheet.centres()
    pages = range(0, len(placed), len(centres))
    for first in pages:
        for (x, y), card in zip(centres, placed[first:], strict=False):
            canvas.saveState()
            canvas.translate(x * mm, y * mm)
            _draw_guides(canvas, sheet)
            _draw_symbols(canvas, card, sheet.diameter / 2 * mm)
            canvas.restoreState()
        canvas.showPage()
    canvas.save()
    return len(pages)


def _draw_guides(canvas: Canvas, sheet: Sheet) -> None:
    """The line to cut along; and with a bleed, the corners of the square around the card."""
    radius = sheet.diameter / 2 * mm
    canvas.setStrokeGray(0.45)
    canvas.setLineWidth(0.5)
    if sheet.outline:
        canvas.circle(0, 0, radius)
    for x in (-radius, radius) if sheet.bleed else ():
        for y in (-radius, radius):
            inward = 1 - _MARK * mm / radius
            canvas.lines([(x, y, x * inward, y), (x, y, x, y * inward)])


def _draw_symbols(canvas: Canvas, card: Sequence[tuple[int, Placement]], radius: float) -> None:
    for symbol, place in card:
        canvas.saveState()
        canvas.translate(place.x * radius, place.y * radius)
        canvas.rotate(place.degrees)
        canvas.scale(place.scale * radius, place.scale * radius)
        canvas.doForm(f"symbol{symbol}")
        canvas.restoreState()


def _note_small_print(
    artwork: Sequence[Artwork], placed: Sequence[Sequence[tuple[int, Placement]]], sheet: Sheet
) -> None:
    sizes = [
        size * place.scale * sheet.diameter / 2 * mm
        for card in placed
        for symbol, place in card
        if (size := artwork[symbol].letter_size)
    ]
    if sizes and min(sizes) < _READABLE_POINTS:
        note(
            f"The smallest letters print at {min(sizes):.1f} points. A larger --size, fewer "
            "--symbols or shorter words would be easier to read."
        )
