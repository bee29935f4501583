"""A job together with the hash of its code, and the way to hand it to a worker."""

import contextlib
import sys
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from dominosweep.pipeline.contract import Job
from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, cause
from dominosweep.pipeline.jobcode import job_file, registry, sources
from dominosweep.pipeline.jobcode.bundle import PREFIX, Bundle, gather
from dominosweep.pipeline.jobcode.fingerprint import Fingerprint
from dominosweep.pipeline.runs.manifest import Manifest

Parcel = dict[str, Any]
"""Plain data from which a worker gets the same job, or learns that it cannot."""


@dataclass(frozen=True)
class LoadedJob:
    """`origin` is `installed`, `file` or `object`: how the job came to us."""

    job: Job[Any]
    code_hash: str
    origin: str
    parcel: Parcel

    @property
    def provenance(self) -> dict[str, str]:
        """What a manifest says about where the job came from."""
        if self.origin != "file":
            return {"origin": self.origin}
        bundle, name = self.parcel["payload"]
        return {"origin": "file", "job_file": f"{bundle['folder']}/{bundle['main']}:{name}"}

    def remember(self) -> None:
        """Keep a job file's sources, so that `recall` finds them."""
        if self.origin == "file":
            job_file.remember(self.code_hash, Bundle(**self.parcel["payload"][0]))


_JOBS_AT_HAND = 16
_at_hand: dict[str, Job[Any]] = {}


def load(job: str | Job[Any]) -> LoadedJob:
    """An installed job by name, a job file by path, or a Job value."""
    if isinstance(job, Job):
        return _from_object(job)
    if (named := job_file.split_name(job)) is None:
        return _installed(job)
    return _from_bundle(gather(named[0]), named[1])


def _from_bundle(bundle: Bundle, name: str | None) -> LoadedJob:
    job = job_file.job_in(bundle, name)
    # A job that extends another holds that job's functions without importing their module.
    used = {each for each in _fingerprint(job).modules if not each.startswith(PREFIX)}
    shared = sources.closure({*used, *filter(sources.is_job_code, bundle.needs)})
    return _loaded(job, "file", (asdict(bundle), job.name), shared=shared, shipped=[bundle.digest])


def _fingerprint(job: Job[Any]) -> Fingerprint:
    fingerprint = Fingerprint()
    fingerprint.add([job.params, job.size, job.compute, job.fused_tally])
    return fingerprint


def _installed(name: str) -> LoadedJob:
    job = registry.installed_job(name)
    return _loaded(job, "installed", name, shared=sources.closure([registry.job_module(name)]))


def _from_object(job: Job[Any]) -> LoadedJob:
    import cloudpickle

    if job.name in registry.job_names() and registry.installed_job(job.name) is job:
        return _installed(job.name)
    fingerprint = _fingerprint(job)
    modules = sources.closure(fingerprint.modules)
    shared = [name for name in modules if sources.top_level(name) in registry.job_packages()]
    own = [name for name in modules if name not in shared]
    try:
        with _pickled_by_value(own):
            payload = cloudpickle.dumps(job)
    except Exception as error:
        raise BadInput(f"The job {job.name!r} cannot be sent to workers: {cause(error)}") from error
    shipped = [fingerprint.loose, *map(sources.module_digest, own)]
    return _loaded(job, "object", payload, shared=shared, shipped=shipped)


@contextlib.contextmanager
def _pickled_by_value(names: list[str]) -> Iterator[None]:
    import cloudpickle

    already = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name in sys.modules and name not in already]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _loaded(
    job: Job[Any], origin: str, payload: Any, *, shared: list[str], shipped: list[str] | None = None
) -> LoadedJob:
    """Workers must have the `shared` modules themselves; the rest travels in the payload."""
    digests = {name: sources.module_digest(name) for name in shared}
    code_hash = sources.combined([*digests.values(), *(shipped or ())])
    parcel = {
        "release": registry.release(),
        "origin": origin,
        "payload": payload,
        "shared": digests,
        "code_hash": code_hash,
        "key": uuid.uuid4().hex,  # A worker reuses a job only within one invocation.
    }
    return LoadedJob(_keep_at_hand(parcel, job), code_hash, origin, parcel)


def unpack(parcel: Parcel) -> Job[Any]:
    """On a worker: the job in the parcel, provided that this process has the same code for it."""
    if registry.release() != parcel["release"]:
        raise RunFailed(
            f"it has dominosweep {registry.release()}, not {parcel['release']}. "
            "Install the same release there, and restart it."
        )
    job = _at_hand.get(parcel["key"])
    if job is None and parcel["origin"] == "file":
        # First, since the file may put the modules that it needs on the path.
        job = _keep_at_hand(
            parcel, job_file.job_in(Bundle(**parcel["payload"][0]), parcel["payload"][1])
        )
    for name, digest in parcel["shared"].items():
        if (own := sources.module_digest(name)) != digest:
            problem = "lacks" if own == "absent" else "has other code in"
            raise RunFailed(
                f"it {problem} the job's module {name}. "
                "Install the same code there, and restart it."
            )
    if job is not None:
        return job
    if parcel["origin"] == "installed":
        return registry.installed_job(parcel["payload"])
    import cloudpickle

    return _keep_at_hand(parcel, cloudpickle.loads(parcel["payload"]))


def _keep_at_hand(parcel: Parcel, job: Job[Any]) -> Job[Any]:
    _at_hand[parcel["key"]] = job
    for key in list(_at_hand)[:-_JOBS_AT_HAND]:
        del _at_hand[key]
    return job


def recall(manifest: Manifest, code_hashes: Iterable[str]) -> LoadedJob | None:
    """The job of a stored run, if this machine has it. No code is ever taken from the run."""
    origin = manifest.provenance.get("origin")
    with contextlib.suppress(SweepError):
        if origin == "installed":
            return _installed(manifest.job)
        hashes = list(code_hashes) or [str(manifest.provenance.get("code_hash"))]
        if origin == "file" and (bundle := job_file.remembered(hashes)):
            return _from_bundle(bundle, manifest.job)
    return None
