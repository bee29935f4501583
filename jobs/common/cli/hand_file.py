"""A hand, or a game's hands, from a file."""

import os

from dominosweep.jobs.common.tiles.hands import Tile, parse_hand, parse_hands
from dominosweep.pipeline.files.text_file import read_with

MAX_HAND_BYTES = 64_000_000


def read_hand(path: str | os.PathLike[str]) -> list[Tile]:
    """The tiles in a file, or in standard input for `-`."""
    return read_with(parse_hand, path, MAX_HAND_BYTES)


def read_hands(path: str | os.PathLike[str]) -> list[list[Tile]]:
    """The hands in a game file, in playing order."""
    return read_with(parse_hands, path)
