"""The options that say how a sweep is run, as opposed to what it computes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dominosweep.pipeline.data.quantities import seconds, whole_number
from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.sweeps.sweep import MAX_ITEMS, MAX_PARTS, Sweep


def with_settings(sweeps: Sequence[Sweep], **given: object) -> list[Sweep]:
    """The sweeps with their settings checked and applied. One that is given overrides a config."""
    return [
        _applied(sweep, _without_none(sweep.settings) | _without_none(given)) for sweep in sweeps
    ]


def _without_none(settings: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in settings.items() if value is not None}


def _applied(sweep: Sweep, settings: dict[str, object]) -> Sweep:
    manifest = sweep.manifest
    if "part_size" in settings:
        least = -(-manifest.items // MAX_PARTS)
        size = whole_number(settings["part_size"], least, MAX_ITEMS)
        if size is None:
            why = f", since a run has at most {MAX_PARTS:,} parts" if least > 1 else ""
            raise BadInput(
                f"--part-size {settings['part_size']!r}: it must be a whole number of items, "
                f"from {least} to 2^62{why}."
            )
        settings["part_size"], manifest = size, replace(manifest, part_size=size)
    if "part_timeout" in settings:
        settings["part_timeout"] = seconds(settings["part_timeout"], "--part-timeout")
    if settings.get("detach", False) not in (True, False):
        raise BadInput(f"detach must be True or False, not {settings['detach']!r:.60}.")
    return replace(sweep, manifest=manifest, settings=settings)
