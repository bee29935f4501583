"""A board from a file, or from a name."""

import os

from dominosweep.jobs.tiling.single import board_text
from dominosweep.jobs.tiling.single.board import Board, named_board
from dominosweep.pipeline.errors import note
from dominosweep.pipeline.files.text_file import read_with


def read_board(file: str | os.PathLike[str], cells: str | None = None) -> Board:
    """The board in a file, or of a name. It notes which mark it read as a cell."""
    name = os.fspath(file)
    if not os.path.isfile(name) and (board := named_board(name)):  # noqa: PTH113
        return board
    reading = read_with(lambda text: board_text.parse(text, cells), name)
    note(reading.explanation)
    return reading.board
