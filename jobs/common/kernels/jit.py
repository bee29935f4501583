"""The `kernel` decorator: Numba compilation with a cache that cannot go stale.

Numba checks only the file of the function it loads, so editing a callee in another file would
leave the caller's old machine code in use. A module's cache folder is therefore named after a
hash of its source and of all the job modules that it imports, directly or not. The name also has
the host's, because Numba's cache is not safe to share over a network file system.
"""

import hashlib
import logging
import os
import platform
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import config, event

F = TypeVar("F", bound=Callable[..., Any])

_JOBS = "dominosweep.jobs."
_IMPORT = re.compile(r"from (dominosweep\.jobs[\w.]*) import (\([^)]*\)|.*)")


def kernel(function: F) -> F:
    """Compile `function` on first use. It runs without the GIL, so threads use every core."""
    folder = _cache_folder(function.__module__)
    settings = cast(Any, config)
    # Numba reads this global when it decorates; other code's kernels must keep their own folder.
    usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder or "")
    try:
        compiled = numba.njit(nogil=True, cache=folder is not None, error_model="numpy")(function)
    finally:
        settings.CACHE_DIR = usual
    return cast(F, compiled)


@cache
def _source(module: str) -> str:
    """The text of a module under `jobs`, or nothing for a package or any other name."""
    path = Path(__file__).parents[3].joinpath(*module.split(".")[1:]).with_suffix(".py")
    return path.read_text("utf-8") if module.startswith(_JOBS) and path.is_file() else ""


def _sources_reached(module: str) -> list[str]:
    """The text of a module and of the job modules that it imports, directly or not."""
    names = [module]
    for name in names:
        for package, members in _IMPORT.findall(_source(name)):
            found = {package, *(f"{package}.{member}" for member in re.findall(r"\w+", members))}
            names += [each for each in sorted(found) if _source(each) and each not in names]
    return list(map(_source, names))


@cache
def _cache_folder(module: str) -> Path | None:
    """A writable folder for this version of a module's kernels, or None if there is none."""
    digest = hashlib.sha256("".join(_sources_reached(module)).encode())
    try:
        base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
        root = Path(base or Path.home() / ".cache") / "dominosweep" / "kernels"
        folder = root / f"{platform.node()}-{digest.hexdigest()[:16]}"
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return None
    return folder


class _CompileNotice(event.Listener):
    """Explains the pause, once, when one of our kernels is not in the cache."""

    told = False

    def on_start(self, event: Any) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""
        if self.told or not module.startswith(_JOBS):
            return
        self.told = True
        later = (
            "Later runs reuse them."
            if _cache_folder(module)
            else "Set NUMBA_CACHE_DIR to a writable folder to keep them for later runs."
        )
        logging.getLogger("dominosweep").warning(
            "Compiling kernels for this machine, which takes some seconds. %s", later
        )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
