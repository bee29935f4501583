"""A deck as a picture: its table of symbols, beside its incidence matrix."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from dominosweep.jobs.dobble.decks import planes
from dominosweep.jobs.dobble.decks.making import Deck

_OWN = "#d9d9d9"
_MAX_NUMBERED = 91


def deck_figure(deck: Deck) -> Figure:
    """The deck's picture. Lines group the cards by slope, and the symbols by x coordinate."""
    (count, size), q = deck.cards.shape, deck.order
    arithmetic = planes.field(q) if q > 1 else planes.modular(1)
    points = planes.lines(arithmetic)[deck.lines]
    # A hue for each row of the plane, so that every block of the table is a pattern of shifts.
    hues = colormaps["turbo"](np.linspace(0.08, 0.92, q))[:, :3]
    tints = np.vstack([np.tile(0.35 + 0.65 * hues, (q, 1)), 0.6 * hues, [[0.1, 0.1, 0.1]]])
    colours = np.full((deck.symbol_count, 3), to_rgb(_OWN))
    colours[deck.cards[:, : q + 1]] = tints[points]
    groups = np.full(deck.symbol_count, q + 1)
    groups[deck.cards[:, : q + 1]] = np.minimum(points // q, q)
    blocks = np.minimum(deck.lines // q, q)

    height = float(np.clip(count * 0.16, 5, 14))
    widths = (max(height * 0.42, 3), height * min(deck.symbol_count / count, 1.6))
    figure = Figure(figsize=(sum(widths) + 1.2, height + 1), dpi=130, layout="constrained")
    grid, matrix = figure.subplots(1, 2, width_ratios=widths)
    figure.suptitle(
        f"{count:,} cards of {size} symbols, {deck.symbol_count:,} symbols in all, "
        f"from the plane of order {q}"
    )
    _cells(grid, colours[deck.cards], blocks, np.arange(size) > q)
    grid.set(title="Symbols of each card", xlabel="place on the card", ylabel="card")
    for (card, place), symbol in np.ndenumerate(deck.cards) if count <= _MAX_NUMBERED else ():
        ink = "black" if colours[symbol] @ (0.3, 0.6, 0.1) > 0.55 else "white"
        points_high = min(11, 52 * height / count, 26 * widths[0] / size)
        grid.text(
            place + 1, card + 1, str(symbol + 1), ha="center", va="center", c=ink, size=points_high
        )
    incidence = np.ones((count, deck.symbol_count, 3), np.float32)
    incidence[np.arange(count)[:, None], deck.cards] = 0.7 * colours[deck.cards] ** 2
    _cells(matrix, incidence, blocks, groups)
    matrix.set(title="Incidence matrix", xlabel="symbol", ylabel="card")
    return figure


def _cells(
    axes: Axes, colours: NDArray[np.floating], rows: NDArray[np.generic], cols: NDArray[np.generic]
) -> None:
    """Cells counted from 1, with a line wherever a new block of rows or columns begins."""
    extent = (0.5, len(cols) + 0.5, len(rows) + 0.5, 0.5)
    axes.imshow(colours, extent=extent, aspect="auto", interpolation="none")
    for blocks, rule in ((rows, axes.axhline), (cols, axes.axvline)):
        for edge in np.flatnonzero(blocks[1:] != blocks[:-1]):
            rule(edge + 1.5, color="#333333", linewidth=1 if len(rows) < 200 else 0.4)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
