"""The user's own cache folder."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """A folder under ~/.cache/dominosweep, which may not exist yet."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(base) / "dominosweep" / name
