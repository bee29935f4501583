"""Decks and word lists from files."""

import os

from dominosweep.jobs.dobble.cli import deck_text, word_text
from dominosweep.jobs.dobble.decks.making import Deck, require_enough
from dominosweep.pipeline.errors import note, some_of
from dominosweep.pipeline.files.text_file import read_with

MAX_DECK_BYTES = 200_000_000


def read_deck(file: str | os.PathLike[str]) -> list[list[str]]:
    """The cards in a file, which are not checked. It notes any line that it passes over."""
    return read_with_lines(os.fspath(file)).cards


def read_with_lines(name: str) -> deck_text.Reading:
    """The same, with the line that each card is on."""
    reading = read_with(deck_text.parse, name, MAX_DECK_BYTES)
    for message in reading.notes:
        note(message)
    return reading


def words_for(deck: Deck, name: str) -> list[str]:
    """The first words of a list, one for each symbol of the deck."""
    words, repeats = read_with(word_text.parse, name)
    if repeats:
        note(f"Repeated words are used once: {some_of(repeats)}.")
    require_enough(deck, len(words), "words", name)
    if spare := words[deck.symbol_count :]:
        note(f"The deck needs {deck.symbol_count:,} words. Left over: {some_of(spare)}.")
    return words[: deck.symbol_count]
