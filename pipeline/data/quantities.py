"""Counts and times among the options, as Python users may pass them: 2, 2.0 or "2"."""

import contextlib
import numbers

from dominosweep.pipeline.errors import BadInput


def _number(given: object) -> float | None:
    """The value of a number or of its text. True and False are not numbers here."""
    if isinstance(given, str | numbers.Real) and not isinstance(given, bool):
        with contextlib.suppress(ValueError, OverflowError):
            return float(given)
    return None


def whole_number(given: object, least: int, most: int) -> int | None:
    """2, 2.0 or "2" as an integer; None for anything else, or outside the limits."""
    value = _number(given)
    if value is None or not value.is_integer():
        return None
    exact = int(given) if isinstance(given, numbers.Integral) else int(value)
    return exact if least <= exact <= most else None


def seconds(given: object, option: str) -> float:
    """A length of time that the user gave for `option`."""
    value = _number(given)
    if value is None or not value > 0:
        raise BadInput(f"{option} {given!r}: it must be a number of seconds, more than 0.")
    return value
