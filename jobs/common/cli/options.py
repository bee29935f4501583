"""Options that the commands of several families take."""

from typing import Any

from typer import Option


def form_option(names: str, subject: str = "file") -> Any:
    """`--form`, which names the form of a file that could be read in several."""
    return Option(
        "--form",
        metavar="NAME",
        help=f"The {subject}'s form: {names.replace(' ', ', ')}. Else the one that fits.",
    )
