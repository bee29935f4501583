"""Whether a board has a tiling at all, and if not, a reason that can be checked by eye."""

from collections.abc import Iterable
from dataclasses import dataclass

from dominosweep.jobs.tiling.single.board import Cell, Cells, around, is_dark

_ROOTS_TRIED = 50  # The smallest of so many obstructions is reported.


@dataclass(frozen=True)
class Obstruction:
    """`cells`, all of one `colour`, outnumber the `neighbours` that they could pair with.

    `kind` is `colour` if those are simply all the cells of each colour, and otherwise `hall`.
    """

    kind: str
    colour: str
    cells: tuple[Cell, ...]
    neighbours: tuple[Cell, ...]

    def __str__(self) -> str:
        many, few = len(self.cells), len(self.neighbours)
        other = "light" if self.colour == "dark" else "dark"
        if self.kind == "colour":
            counts = f"{many} {self.colour} and {few} {other}"
            return f"a domino covers a cell of each colour, but there are {counts}"
        if many == 1:
            return f"the cell {self.cells[0]} has no neighbour"
        return f"{many} {self.colour} cells have only {few} neighbour{'s' * (few > 1)} to share"


def obstruction_of(cells: Cells) -> Obstruction | None:
    """Why the cells cannot be tiled, or None if they can. By Hall's theorem there is a reason."""
    dark = tuple(sorted(filter(is_dark, cells)))
    light = tuple(sorted(cells.difference(dark)))
    if len(dark) != len(light):
        many, few = sorted((dark, light), key=len, reverse=True)
        return Obstruction("colour", "dark" if many is dark else "light", many, few)
    mate = _maximum_matching(cells, dark)
    free = [cell for cell in sorted(cells) if cell not in mate][:_ROOTS_TRIED]
    if not free:
        return None
    # All that an unmatched cell reaches by alternating paths has one neighbour too few.
    root, reached = min(
        ((cell, _search([cell], cells, mate)[0]) for cell in free), key=lambda p: len(p[1])
    )
    crowded = sorted([root, *(mate[cell] for cell in reached)])
    colour = "dark" if is_dark(root) else "light"
    return Obstruction("hall", colour, tuple(crowded), tuple(sorted(reached)))


def _maximum_matching(cells: Cells, dark: tuple[Cell, ...]) -> dict[Cell, Cell]:
    """The mate of each matched cell. Each round flips as many augmenting paths as it finds."""
    mate: dict[Cell, Cell] = {}
    while True:
        parent, ends = _search([cell for cell in dark if cell not in mate], cells, mate)
        if not ends:
            return mate
        for end in ends:
            cell: Cell | None = end
            while cell is not None:
                previous = mate.get(parent[cell])
                mate[cell], mate[parent[cell]] = parent[cell], cell
                cell = previous


def _search(
    roots: Iterable[Cell], cells: Cells, mate: dict[Cell, Cell]
) -> tuple[dict[Cell, Cell], list[Cell]]:
    """Grow an alternating tree from each root, no two sharing a cell.

    Returns the parent of each cell reached, and one unmatched end of each tree that has any.
    """
    parent: dict[Cell, Cell] = {}
    ends: dict[Cell, Cell] = {}
    queue = [(root, root) for root in roots]
    for cell, root in queue:
        for other in around(cell, cells):
            if other not in parent and root not in ends:
                parent[other] = cell
                if other in mate:
                    queue.append((mate[other], root))
                else:
                    ends[root] = other
    return parent, list(ends.values())
