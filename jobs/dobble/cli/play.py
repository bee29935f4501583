"""The game in a terminal: two cards, and the player names the symbol that is on both."""

import random
import time
import unicodedata
from collections.abc import Callable, Sequence

from rich import box
from rich.cells import cell_len
from rich.columns import Columns
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from dominosweep.jobs.common.text.syntax import plain

_HELP = "Type the symbol that is on both cards, or its start. Or ? to give up, or quit."
_COLOURS = ("red", "green", "yellow", "blue", "magenta", "cyan")


def converse(
    cards: Sequence[Sequence[int]],
    names: Sequence[str],
    rounds: int,
    rng: random.Random,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Play until the rounds are over or the player quits. Each round takes one answer."""
    results: list[tuple[bool, float]] = []
    print(_HELP)
    try:
        for number in range(1, rounds + 1):
            pair = [rng.sample(card, len(card)) for card in rng.sample(cards, 2)]
            [match] = (names[symbol] for symbol in pair[0] if symbol in pair[1])
            print(f"\nRound {number} of {rounds}")
            Console().print(Columns([_panel(card, names, rng) for card in pair], padding=(0, 2)))
            started = clock()
            answer = _ask(sorted({names[symbol] for card in pair for symbol in card}))
            if answer is None:
                break
            results.append((answer == match, clock() - started))
            verdict = "Yes," if answer == match else "No, it was" if answer else "It was"
            score = sum(won for won, _ in results)
            print(f"{verdict} {match}. {results[-1][1]:.1f} s. Score {score}/{number}.")
    finally:  # Show the score after Ctrl-C as well.
        wins, total = [seconds for won, seconds in results if won], sum(s for _, s in results)
        fastest = f" Fastest match: {min(wins):.1f} s." if wins else ""
        print(f"\nFinal score: {len(wins)}/{len(results)} in {total:.1f} s.{fastest}")


def _panel(card: Sequence[int], names: Sequence[str], rng: random.Random) -> Panel:
    width = max(24, *(cell_len(names[symbol]) for symbol in card))
    lines = [
        Text(
            " " * rng.randint(0, width - cell_len(names[symbol])) + names[symbol],
            style=f"bold {_COLOURS[symbol % len(_COLOURS)]}",
        )
        for symbol in card
    ]
    return Panel(Text("\n").join(lines), box.ROUNDED, width=width + 6, padding=(0, 2))


def _folded(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def meant(typed: str, shown: Sequence[str]) -> list[str]:
    """The names that an answer may mean: as typed, else in any case or accent, else by its start.

    >>> meant("ETO", ["étoile", "sun"]), meant("sun", ["sun", "sunset"])
    (['étoile'], ['sun'])
    """
    return (
        [name for name in shown if name == typed]
        or [name for name in shown if _folded(name) == _folded(typed)]
        or [name for name in shown if _folded(name).startswith(_folded(typed))]
    )


def _ask(shown: Sequence[str]) -> str | None:
    """Ask until the answer is a name that is shown. Returns "" to give up, and None to quit."""
    while True:
        try:
            typed = " ".join(plain(input("> ")).split())
        except EOFError:
            print()
            return None
        except UnicodeDecodeError:
            typed = ""
        found = meant(typed, shown) if typed else []
        if typed in ("quit", "exit") and typed not in shown:
            return None
        if len(found) == 1:
            return found[0]
        if typed == "?":
            return ""
        if found:
            print(f"Which one: {', '.join(found)}?")
        else:
            print("That is on neither card. Try again, or type ? or quit." if typed else _HELP)
