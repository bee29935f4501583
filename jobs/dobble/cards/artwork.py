"""What the printer needs of a symbol, whether it is built in, a word or a picture."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from reportlab.pdfgen.canvas import Canvas


@dataclass(frozen=True)
class Artwork:
    """`draw` puts no ink outside `outline`, a polygon from `packing.outline`."""

    outline: NDArray[np.float64]
    draw: Callable[[Canvas], None]
    letter_size: float | None = None
    """The font size of a word, in the outline's units."""
