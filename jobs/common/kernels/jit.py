"""The `kernel` decorator: Numba compilation with a cache that cannot go stale.

A kernel's machine code includes that of the kernels it calls, which may be in other files. So it
is cached under a hash of its module's source and of every job module imported, directly or not.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from dominosweep.pipeline.files.kernel_cache import cached

F = TypeVar("F", bound=Callable[..., Any])

_JOBS = "dominosweep.jobs."
_IMPORT = re.compile(r"from (dominosweep\.jobs[\w.]*) import (\([^)]*\)|.*)")


def kernel(function: F) -> F:
    """Compile `function` on first use. It runs without the GIL, so threads use every core."""
    compiled = cast(F, numba.njit(nogil=True, error_model="numpy")(function))
    module = function.__module__
    return cached(compiled, _digest(module)) if _source(module) else compiled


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
def _digest(module: str) -> str:
    return hashlib.sha256("".join(_sources_reached(module)).encode()).hexdigest()
