"""Checking the arguments of the public Python functions, so that a mistake gets a plain error."""

import operator
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

from dominosweep.pipeline.errors import BadInput


def as_text(value: object, example: str) -> str:
    """The value, which must be a string."""
    if not isinstance(value, str):
        raise BadInput(f"{value!r:.60} is not text. Give a string, such as {example!r}.")
    return value


def whole(value: Any) -> int | None:
    """The integer that a number is, or None. A table from pandas may hold 3 as 3.0."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    if hasattr(value, "__index__"):
        return operator.index(value)
    return int(number) if abs(number := float(value)) < 2**53 and number.is_integer() else None


def as_integer(value: object, name: str) -> int:
    """The value of the argument `name`, which must be a whole number."""
    if (number := whole(value)) is None:
        raise BadInput(f"{name}={value!r:.60}: it should be a whole number.")
    return number


def as_flag(value: object, name: str) -> bool:
    """The value of the argument `name`. The text "no" would count as true, so text is refused."""
    if not (value is None or isinstance(value, Real) or type(value).__name__ == "bool"):
        raise BadInput(f"{name}={value!r:.60}: it should be True or False.")
    return bool(value)


def is_collection(value: object) -> bool:
    """Whether the value has items. Text does not count, and a NumPy array of no axes has none."""
    is_single = isinstance(value, str | bytes) or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not is_single


def items_of(value: Any, expected: str) -> Iterable[Any]:
    """The items of a collection, or the rows of a data frame. `expected` completes "is not"."""
    if hasattr(value, "itertuples"):  # Iterating over a data frame gives its column names.
        return map(tuple, value.itertuples(index=False))
    # A mapping would give only its keys. The edges of a networkx graph are a set as well.
    is_mapping = isinstance(value, Mapping) and not isinstance(value, Set)
    try:
        if not (is_mapping or isinstance(value, str | bytes)):
            items: Iterable[Any] = iter(value)
            return items
    except TypeError:
        pass
    raise BadInput(f"{value!r:.60} is not {expected}.")
