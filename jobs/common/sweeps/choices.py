"""The `tests` parameter of a census."""

from collections.abc import Sequence

from dominosweep.pipeline.errors import suggest


def chosen_tests(given: object, tests: Sequence[str]) -> str:
    """A list or comma-separated choice of `tests`, as text in their own order."""
    words = map(str, given) if isinstance(given, list | tuple) else str(given).split(",")
    names = {word.strip().lower() for word in words} - {""}
    for name in sorted(names - set(tests)) or ([] if names else [""]):
        raise ValueError(
            f"there is no test {name!r}.{suggest(name, tests)} Choose among {', '.join(tests)}"
        )
    return ",".join(test for test in tests if test in names)
