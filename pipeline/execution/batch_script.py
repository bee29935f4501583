"""From a profile to dask-jobqueue's arguments, and to the batch script that they make."""

import inspect
import re
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from dominosweep.pipeline.errors import BadInput, cause, suggest
from dominosweep.pipeline.execution.profile import Profile
from dominosweep.pipeline.files.cache import cache_folder

# dask-jobqueue pastes its options into the script unquoted. These are meant to be script.
_SCRIPT = (
    "job_script_prologue",
    "job_extra_directives",
    "job_directives_skip",
    "python",
    "shebang",
)
_LISTS = (*_SCRIPT[:3], "worker_extra_args")
_WORD = re.compile(r"[\w@%+=:,./~${}-]+")


def batch_options(profile: Profile, *, threads: bool) -> dict[str, Any]:
    """The profile's options, checked, with our defaults."""
    given = profile.options
    _check(profile)
    arguments = [word for each in given.get("worker_extra_args", ()) for word in each.split()]
    return {
        "python": shlex.quote(sys.executable),
        # A job that holds the GIL needs a process for each core.
        "processes": 1 if threads else given["cores"],
        **given,
        "worker_extra_args": [
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
            *map(shlex.quote, arguments),
        ],
        "scheduler_options": {"dashboard_address": "127.0.0.1:0"}
        | given.get("scheduler_options", {}),
        "shared_temp_directory": given.get("shared_temp_directory", str(cache_folder("tls"))),
    }


def _keywords(*classes: type) -> set[str]:
    return {name for each in classes for name in inspect.signature(each.__init__).parameters}  # type: ignore[misc]


def _check(profile: Profile) -> None:
    options, cluster = profile.options, profile.cluster_class()
    known = _keywords(*cluster.__mro__[:2], *cluster.job_cls.__mro__[:2]) - {"self", "n_workers"}
    for key, value in options.items():
        where = f"{profile.file}: {key}"
        if key not in known:
            hint = " Set workers above [options]." if key == "n_workers" else suggest(key, known)
            raise BadInput(f"{where} is not an option of {profile.class_name}.{hint}")
        if key in _LISTS and not (type(value) is list and all(type(v) is str for v in value)):
            raise BadInput(f'{where} must be a list of text, such as ["..."].')
        if key == "scheduler_options" and type(value) is not dict:
            raise BadInput(f"{where} must be a table.")
        for text in value if isinstance(value, list) else [value]:
            if not isinstance(text, str) or key == "job_script_prologue":
                continue
            is_free = key in (*_SCRIPT, "worker_extra_args", "memory")
            if not (text.isprintable() if is_free else _WORD.fullmatch(text)):
                raise BadInput(
                    f"{where} = {text!r} cannot go in a batch script as it is. "
                    "Write it without spaces, line breaks or shell punctuation."
                )
    if type(options.get("cores")) is not int or options["cores"] < 1 or "memory" not in options:
        raise BadInput(f'{profile.file}: [options] needs cores and memory, such as 8 and "16GB".')
    if options.get("security") and "shared_temp_directory" not in options:
        folder = str(cache_folder("tls"))
        if not _WORD.fullmatch(folder):
            raise BadInput(f"{profile.file}: {folder} has spaces. Set shared_temp_directory.")


def batch_script(profile: Profile, *, threads: bool) -> str:
    """The script that each batch job would run, but for the addresses. Nothing is started."""
    from dask_jobqueue.core import JobQueueCluster
    from distributed import Security

    options, job = batch_options(profile, threads=threads), profile.cluster_class().job_cls
    cluster_only = _keywords(JobQueueCluster) - {"interface", "protocol", "config_name"}
    arguments = {key: value for key, value in options.items() if key not in cluster_only}
    if options.get("security"):
        files = {"tls_ca_file": "CA", "tls_worker_cert": "CERTIFICATE", "tls_worker_key": "KEY"}
        arguments |= {"protocol": "tls://", "security": Security(require_encryption=True, **files)}
    # Making a job makes its log folder, so it is shown one that exists.
    logs = options.get("log_directory")
    with tempfile.TemporaryDirectory() as stand_in:
        try:
            made = job("SCHEDULER", name="NAME", **arguments | {"log_directory": logs and stand_in})
        except (TypeError, ValueError) as error:
            raise BadInput(f"{profile.file}: {cause(error)}") from None
        return str(made.job_script()).replace(stand_in, str(Path(logs or "")))
