"""What code a Job value refers to, for jobs that are put together in a script or a notebook."""

import contextlib
import dataclasses
import functools
import hashlib
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dominosweep.pipeline.jobcode.sources import imported_names, is_job_code

_PLAIN = (type(None), bool, float, complex, str, bytes, range, type(...))


@dataclasses.dataclass
class Fingerprint:
    """The modules that a value's functions come from, and a hash of what is in no module."""

    modules: set[str] = dataclasses.field(default_factory=set)
    _digest: "hashlib._Hash" = dataclasses.field(default_factory=hashlib.sha256)
    _seen: dict[int, object] = dataclasses.field(default_factory=dict)

    @property
    def loose(self) -> str:
        """The hash of captured values, and of the functions of a script or notebook."""
        return self._digest.hexdigest()

    def add(self, value: Any) -> None:
        """Take in a value and all that it refers to."""
        if isinstance(value, _PLAIN):
            self._digest.update(repr(value).encode())
        elif isinstance(value, int):
            self._digest.update(hex(value).encode())
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            for inner in self._contents(value):
                self.add(inner)

    def _contents(self, value: Any) -> list[Any]:
        if isinstance(value, list | tuple):
            return [len(value), *value]
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, np.ndarray | np.generic):
            return [value.tolist() if value.dtype.hasobject else value.tobytes(), value.shape]
        if isinstance(value, types.ModuleType):
            self._take_module(value.__name__)
            return []
        if isinstance(value, types.CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, type):
            members = (
                v
                for k, v in vars(value).items()
                if not k.startswith(("_abc", "__pydantic", "__signature"))
            )
            return [value.__name__, *(() if self._take_module(value.__module__) else members)]
        if hasattr(value, "__wrapped__"):  # A cached or compiled function.
            return [value.__wrapped__]
        if dataclasses.is_dataclass(value) or not self._take_module(type(value).__module__):
            return [type(value), getattr(value, "__dict__", None)]
        return _state(value)

    def _function(self, function: types.FunctionType) -> list[Any]:
        contents: list[Any] = [function.__name__, function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # The cell is empty.
                contents.append(cell.cell_contents)
        if not self._take_module(function.__module__):
            scope = function.__globals__
            contents.append(function.__code__)
            contents += [scope[name] for name in _names(function.__code__) if name in scope]
        return contents

    def _take_module(self, name: str | None) -> bool:
        """Note a module, and say whether that accounts for the code in it."""
        module = sys.modules.get(name or "")
        if name is None or module is None:
            return False
        if name == "__main__":
            # A script's globals may come from its arguments, so its text does not account for them.
            script = Path(getattr(module, "__file__", None) or "")
            if id(module) not in self._seen and script.suffix == ".py" and script.is_file():
                self._seen[id(module)] = module
                self.modules |= set(filter(is_job_code, imported_names(script.read_bytes(), "")))
            return False
        if is_job_code(name):
            self.modules.add(name)
        return True


def _state(value: Any) -> list[Any]:
    """What pickle would save of any other object, such as parsed arguments or a data frame."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # A lock or an open file, say, has no value to hash.
        return [type(value).__name__]
    if isinstance(reduced, str):
        return [reduced]
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _names(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]
