"""Sweep configs: one sweep, or several under [[sweep]]."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.files.text_file import user_path
from dominosweep.pipeline.files.toml_file import check_keys, read_toml
from dominosweep.pipeline.jobcode.job_file import split_name

_SETTINGS = {"part_size": (int,), "part_timeout": (int, float), "detach": (bool,)}
_KEYS: dict[str, tuple[type, ...]] = {
    "job": (str,),
    "name": (str,),
    "keep": (str, bool),
    "add": (list, str),
    "from": (str,),
    "params": (dict,),
    **_SETTINGS,
}


@dataclass(frozen=True)
class Request:
    """A sweep as the user wrote it, not yet checked against its job."""

    job: str
    params: dict[str, Any] = field(default_factory=dict)
    keep: str | bool = True
    name: str | None = None
    add: Any = ()
    source: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """How to run it, as opposed to what to compute."""
    folder: Path = field(default=Path(), compare=False)
    """Where the paths among its parameters start from."""


def read_config(file: str) -> list[Request]:
    """The sweeps in a config. Top-level keys, but for `name`, are shared by all of them."""
    shared = read_toml(file)
    sweeps = shared.pop("sweep", None)
    check_keys(shared, _KEYS | {"sweep": (dict,)}, file)
    if sweeps is None:
        return [_request(shared, file, file)]
    if not (isinstance(sweeps, list) and sweeps and all(type(each) is dict for each in sweeps)):
        raise BadInput(f"{file}: begin each sweep with the line [[sweep]], in double brackets.")
    if "name" in shared:
        raise BadInput(f"{file}: sweeps cannot share a name. Put it under one [[sweep]].")
    requests = []
    for number, sweep in enumerate(sweeps, 1):
        where = f"{file}, sweep {number}"
        check_keys(sweep, _KEYS, where)
        params = shared.get("params", {}) | sweep.get("params", {})
        requests.append(_request(shared | sweep | {"params": params}, file, where))
    return requests


def _request(table: dict[str, Any], file: str, where: str) -> Request:
    if "job" not in table:
        raise BadInput(f'{where}: no job is named. Put a line such as job = "NAME" at the top.')
    if split_name(table["job"]):
        table["job"] = str(Path(file).parent / user_path(table["job"]))
    settings = {key: table.pop(key) for key in _SETTINGS if key in table}
    source = table.pop("from", None)
    return Request(**table, source=source, settings=settings, folder=Path(file).parent)
