"""Saving a family's pictures."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from dominosweep.pipeline.cli.output import replacing
from dominosweep.pipeline.errors import note


def save_picture(figure: Figure, path: Path) -> None:
    """Write PNG or SVG, as the name says. The same picture always gives the same bytes."""
    kind = path.suffix.lower()[1:]
    with replacing(path) as file, rc_context({"svg.hashsalt": "dominosweep"}):
        figure.savefig(file, format=kind, metadata={"Date": None} if kind == "svg" else None)
    note(f"Wrote {path}.")
