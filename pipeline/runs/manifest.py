"""The manifest: what a run is, and how it is cut into parts."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from dominosweep.pipeline.contract import Column, Tally
from dominosweep.pipeline.errors import BadInput, RunFailed
from dominosweep.pipeline.files.storage import Store

MANIFEST = "_manifest.json"
FORMAT = "dominosweep-run"
FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """Everything but `provenance` is fixed for the life of the run."""

    job: str
    params: dict[str, Any]
    keep: str
    columns: tuple[Column, ...]
    tally: Tally
    items: int
    part_size: int
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def parts(self) -> int:
        """How many parts the run has."""
        return -(-self.items // self.part_size)

    def span(self, part: int) -> tuple[int, int]:
        """The start and stop of a part's items."""
        start = part * self.part_size
        return start, min(start + self.part_size, self.items)

    def items_in(self, part: int) -> int:
        """How many items a part has."""
        start, stop = self.span(part)
        return stop - start

    @property
    def id(self) -> str:
        """A hash of all that fixes the content of a part, the job's code aside."""
        fixed = self._fixed() | {"columns": [[each.name, each.type] for each in self.columns]}
        return hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()[:32]

    def _fixed(self) -> dict[str, Any]:
        return {
            "job": self.job,
            "params": self.params,
            "keep": self.keep,
            "columns": [asdict(column) for column in self.columns],
            "tally": asdict(self.tally),
            "items": str(self.items),
            "part_size": str(self.part_size),
        }

    def to_bytes(self) -> bytes:
        """The content of the manifest file."""
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "id": self.id}
        body = self._fixed() | {"parts": self.parts, "provenance": self.provenance}
        return (json.dumps(header | body, indent=2) + "\n").encode()


def read_manifest(store: Store) -> Manifest | None:
    """The store's manifest, or None if it has none."""
    data = store.read(MANIFEST)
    if data is None:
        return None
    where = f"{store.shown}/{MANIFEST}"
    try:
        stored = json.loads(data)
        is_ours = stored["format"] == FORMAT
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise BadInput(f"{where} is damaged, or is not the manifest of a dominosweep run.")
    if stored.get("format_version") != FORMAT_VERSION:
        raise BadInput(
            f"{store.shown} has format version {stored.get('format_version')}, but this release "
            f"reads version {FORMAT_VERSION}. Upgrade dominosweep."
        )
    try:
        manifest = Manifest(
            job=stored["job"],
            params=dict(stored["params"]),
            keep=stored["keep"],
            columns=tuple(Column(**column) for column in stored["columns"]),
            tally=Tally(**stored["tally"]),
            items=int(stored["items"]),
            part_size=int(stored["part_size"]),
            provenance=dict(stored["provenance"]),
        )
        if manifest.id == stored["id"] and manifest.parts == stored["parts"]:
            return manifest
    except (ValueError, KeyError, TypeError, ZeroDivisionError):
        pass
    raise RunFailed(f"{where} was edited or damaged. Restore it, or delete the folder.")


def differences(stored: Manifest, wanted: Manifest, *, layout: bool) -> list[str]:
    """How two runs differ in identity and, if `layout`, in what else their parts must share."""
    if stored.job != wanted.job:
        return [f"job is {stored.job} there, not {wanted.job}"]
    pairs = [
        (key, json.dumps(stored.params.get(key)), json.dumps(wanted.params.get(key)))
        for key in stored.params | wanted.params
    ]
    pairs.append(("keep", repr(stored.keep), repr(wanted.keep)))
    old, new = ([f"{c.name} {c.type}" for c in each.columns] for each in (stored, wanted))
    if old != new:
        only_old, only_new = [c for c in old if c not in new], [c for c in new if c not in old]
        if only_old or only_new:
            old, new = only_old, only_new
        pairs.append(("columns", f"[{', '.join(old)}]", f"[{', '.join(new)}]"))
    if layout:
        pairs.append(("items", str(stored.items), str(wanted.items)))
        pairs.append(("tally", str(asdict(stored.tally)), str(asdict(wanted.tally))))
    return [f"{key} is {there} there, not {here}" for key, there, here in pairs if there != here]
