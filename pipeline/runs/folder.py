"""The layout of a run folder, and which of its parts are done."""

import contextlib
import hashlib
import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dominosweep.pipeline.files.storage import StorageError, Store, is_temporary
from dominosweep.pipeline.runs.manifest import MANIFEST, Manifest, fenced, is_current

ROWS, TALLY, FAILURES, HISTORY = "rows", "tally", "_failures", "_history"
MERGED_TALLY = "_tally.parquet"
UNSEALED = "0" * 64
_OUR_FILE = re.compile(r"part-\d{6}\.(parquet|json)|\d{8}T\d{6}Z-\w+\.(json|live|queue|stop|log)")
_RECORD_START = b'{"checksum": "'


def rows_file(part: int) -> str:
    """The name of a part's rows."""
    return f"{ROWS}/part-{part:06}.parquet"


def tally_file(part: int) -> str:
    """The name of a part's tally, which is written last and marks the part done."""
    return f"{TALLY}/part-{part:06}.parquet"


def part_numbers(names: Iterable[str]) -> list[int]:
    """The parts that have a file among the names of a folder's entries, in order."""
    matches = (re.fullmatch(r"part-(\d{6})\.(parquet|json)", name) for name in names)
    return sorted(int(match[1]) for match in matches if match)


class Record(NamedTuple):
    """What a tally file says about its part."""

    run: str
    part: int
    code_hash: str
    rows_counted: int
    rows_stored: int
    rows_bytes: int
    rows_sha256: str
    code: str = ""
    stamp: str = ""

    def to_json(self) -> str:
        """The text for the file's metadata, with its checksum still to be filled in."""
        unset = {name for name in self._field_defaults if not getattr(self, name)}
        fields = {name: value for name, value in self._asdict().items() if name not in unset}
        return json.dumps({"checksum": UNSEALED} | fields)


def seal(data: bytes) -> bytes:
    """Write into a tally file the SHA-256 that the whole file has with zeros in that place."""
    at = data.rindex(_RECORD_START) + len(_RECORD_START)
    before, after = data[:at], data[at + len(UNSEALED) :]
    return before + hashlib.sha256(before + UNSEALED.encode() + after).hexdigest().encode() + after


def read_record(data: bytes | None) -> Record | None:
    """The record of a tally file, or None unless every bit of the file is as it was written."""
    if data is None or _RECORD_START not in data or seal(data) != data:
        return None
    start = data.rindex(_RECORD_START)
    fields, _ = json.JSONDecoder().raw_decode(data[start:].decode("latin-1"))
    return Record(**{name: fields[name] for name in Record._fields if name in fields})


def records(store: Store, parts: Sequence[int]) -> Iterator[Record]:
    """The records of parts that were found to be done."""
    for part, data in zip(parts, store.read_many(map(tally_file, parts)), strict=True):
        record = read_record(data)
        if record is None:
            raise StorageError(f"{store.shown}/{tally_file(part)} changed while it was being read.")
        yield record


def rows_are_intact(store: Store, record: Record) -> bool:
    """Whether the rows file has the checksum that its tally recorded."""
    digest = hashlib.sha256()
    with store.reading(rows_file(record.part)) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest() == record.rows_sha256


@dataclass
class Inventory:
    """The state of a run's parts at one moment."""

    manifest: Manifest
    done: "array[int]" = field(default_factory=lambda: array("l"))
    damaged: dict[int, str] = field(default_factory=dict)
    code_hashes: Counter[str] = field(default_factory=Counter)
    """The source hash of the job that made each part. It only says where the part came from."""
    codes: set[str] = field(default_factory=set)
    """The versions or digests of the jobs that made the parts. Parts of format 1 record none."""
    format_1_hashes: set[str] = field(default_factory=set)
    """The source hashes of the parts that record no `code`."""
    fullest: tuple[int, int, int] = (0, 0, 0)
    """The rows stored, the rows counted and the number of the part that has most."""
    items_done: int = 0
    rows_counted: int = 0
    rows_stored: int = 0
    size_bytes: int = 0
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    """Of the tally files of the parts that are done, in order."""

    @property
    def complete(self) -> bool:
        """Whether every part is done."""
        return len(self.done) == self.manifest.parts

    def missing(self) -> "array[int]":
        """The parts still to compute, the damaged ones among them."""
        done = bytearray(self.manifest.parts)
        for part in self.done:
            done[part] = True
        return array("l", (part for part, is_done in enumerate(done) if not is_done))


def take_inventory(store: Store, manifest: Manifest, *, checksums: bool = False) -> Inventory:
    """Check every tally file in full, and each rows file's size or, if asked, its checksum."""
    inventory = Inventory(manifest)
    # Tallies are listed first: a part's rows were in place before its tally was.
    parts = [part for part in part_numbers(store.entries(TALLY)) if part < manifest.parts]
    sizes = store.entries(ROWS)
    run = manifest.id
    for part, data in zip(parts, store.read_many(map(tally_file, parts)), strict=True):
        if data is None:
            continue
        record, rows = read_record(data), rows_file(part)
        size = sizes.get(rows.removeprefix(f"{ROWS}/"))
        if record is None:
            inventory.damaged[part] = f"{tally_file(part)} is truncated or altered"
        elif record.run != run:
            inventory.damaged[part] = f"{tally_file(part)} belongs to another run"
        elif record.stamp != manifest.stamp:
            inventory.damaged[part] = f"{tally_file(part)} belongs to another start of the run"
        elif record.part != part:
            inventory.damaged[part] = f"{tally_file(part)} is a copy of part {record.part}"
        elif size is None:
            inventory.damaged[part] = f"{rows} is missing"
        elif size != record.rows_bytes:
            inventory.damaged[part] = f"{rows} has {size:,} bytes, not {record.rows_bytes:,}"
        elif checksums and not rows_are_intact(store, record):
            inventory.damaged[part] = f"{rows} does not match its checksum"
        else:
            inventory.done.append(part)
            inventory.digest.update(data)
            inventory.code_hashes[record.code_hash] += 1
            kind = inventory.codes if record.code else inventory.format_1_hashes
            kind.add(record.code or record.code_hash)
            inventory.fullest = max(
                inventory.fullest, (record.rows_stored, record.rows_counted, part)
            )
            inventory.items_done += manifest.items_in(part)
            inventory.rows_counted += record.rows_counted
            inventory.rows_stored += record.rows_stored
            inventory.size_bytes += len(data) + size
    return inventory


def replace_run(store: Store, old: Manifest, new: Manifest) -> None:
    """Put a new start in the place of an old one, whose client and workers may be at work."""
    remove_parts(fenced(store, old))
    # The old client may be about to save its manifest. Once its draft is gone, it no longer can.
    for _ in range(3):
        fenced(store, old).write(MANIFEST, new.to_bytes())
        remove_drafts(store, ["", ROWS, TALLY, FAILURES, HISTORY])
        if not is_current(store, old):
            break
    remove_parts(fenced(store, new))  # What the old start wrote meanwhile.


def remove_parts(store: Store) -> None:
    """Delete all that the run wrote except its manifest, and nothing that someone else put there.

    Tallies go first, so that what an interruption leaves is an unfinished run.
    """
    store.remove([MERGED_TALLY])
    for folder in (TALLY, ROWS, FAILURES, HISTORY):
        names = store.entries(folder)
        store.remove(f"{folder}/{name}" for name in filter(_OUR_FILE.fullmatch, names))
    remove_drafts(store)


def remove_drafts(store: Store, folders: Sequence[str] = (ROWS, TALLY, FAILURES)) -> None:
    """Delete the temporary files of writers that were killed."""
    for folder in folders:
        with contextlib.suppress(StorageError):
            drafts = filter(is_temporary, store.entries(folder))
            store.remove(f"{folder}/{name}".lstrip("/") for name in drafts)
