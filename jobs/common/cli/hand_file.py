"""A hand, or a game's hands, from a file."""

import os

from dominosweep.jobs.common.text.forms import Reading, for_python
from dominosweep.jobs.common.tiles import game_text, hand_text
from dominosweep.jobs.common.tiles.hands import Tile
from dominosweep.pipeline.files.text_file import read_with

MAX_HAND_BYTES = 64_000_000

File = str | os.PathLike[str]


def read_hand(path: File, form: str | None = None) -> list[Tile]:
    """The tiles in a file, or in standard input for `-`. See `parse_hand` for the forms."""
    return for_python(lambda: hand_in(path, form))


def read_hands(path: File, form: str | None = None) -> list[list[Tile]]:
    """The hands in a game file, in playing order."""
    return for_python(lambda: game_in(path, form))


def hand_in(path: File, form: str | None) -> Reading[list[Tile]]:
    """A hand file's reading, for a command: its notes name flags, and are not yet shown."""
    return read_with(lambda text: hand_text.read(text, form), path, MAX_HAND_BYTES)


def game_in(path: File, form: str | None) -> Reading[list[list[Tile]]]:
    """A game file's reading, for a command: its notes name flags, and are not yet shown."""
    return read_with(lambda text: game_text.read(text, form), path)
