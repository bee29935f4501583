"""Boards and tilings as small SVG pictures, which a notebook shows in place of their text."""

from collections.abc import Collection, Iterable

_Cell = tuple[int, int]

HOLE, DARK, LIGHT = "#3b3b3b", "#dedede", "#f7f7f7"
DOMINOES = ("#0072b2", "#56b4e9", "#e69f00", "#f0e442")
"""By direction, then by the colour of the first cell, so that frozen regions are plain patches."""

_CELL_PIXELS, _MOST_PIXELS = 24, 640
_GAP = 0.07  # Around each domino and the frame, in cells.


def domino_colour(first: _Cell, second: _Cell) -> str:
    """The colour of a domino whose cells are in reading order."""
    return DOMINOES[2 * (first[1] == second[1]) + (sum(first) % 2 == 0)]


def board_svg(rows: int, cols: int, cells: Collection[_Cell]) -> str:
    """The cells as a chessboard, with the holes dark."""
    boxes = ((LIGHT if sum(cell) % 2 else DARK, cell, cell) for cell in sorted(cells))
    return _picture((0, 0), (rows - 1, cols - 1), boxes, margin=0)


def tiling_svg(dominoes: Iterable[tuple[_Cell, _Cell]]) -> str:
    """The dominoes, in the smallest frame that holds them."""
    boxes = [(domino_colour(first, last), first, last) for first, last in map(sorted, dominoes)]
    rows, cols = zip(*[cell for box in boxes for cell in box[1:]] or [(0, 0)], strict=True)
    return _picture((min(rows), min(cols)), (max(rows), max(cols)), boxes, margin=_GAP)


def _picture(
    first: _Cell, last: _Cell, boxes: Iterable[tuple[str, _Cell, _Cell]], margin: float
) -> str:
    """Rectangles, each a colour and two corner cells, in the frame from `first` to `last`."""
    outlines: dict[str, list[str]] = {HOLE: [_outline(first, last, -_GAP)]}
    for colour, start, end in boxes:
        outlines.setdefault(colour, []).append(_outline(start, end, margin))
    height, width = (last[axis] - first[axis] + 1 + 2 * _GAP for axis in (0, 1))
    scale = min(_CELL_PIXELS, _MOST_PIXELS / max(height, width))
    paths = (f'<path fill="{colour}" d="{"".join(each)}"/>' for colour, each in outlines.items())
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * scale:.0f}" '
        f'height="{height * scale:.0f}" '
        f'viewBox="{first[1] - _GAP:g} {first[0] - _GAP:g} {width:g} {height:g}">'
        f"{''.join(paths)}</svg>"
    )


def _outline(first: _Cell, last: _Cell, margin: float) -> str:
    top, left = first[0] + margin, first[1] + margin
    bottom, right = last[0] + 1 - margin, last[1] + 1 - margin
    return f"M{left:g} {top:g}H{right:g}V{bottom:g}H{left:g}Z"
