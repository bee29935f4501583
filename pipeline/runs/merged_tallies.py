"""Merging the tallies of parts, and saving the result so that it need not be done again.

Opening a tally file takes far longer than checking it. So a run of many parts saves the merged
tally of each block of parts as that is finished, and of the whole at the end. A saved tally holds
a hash of the files that it came from, and is used only for those very files.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from dominosweep.pipeline.data.columns import Arrays, from_arrow
from dominosweep.pipeline.data.tally import Accumulator
from dominosweep.pipeline.errors import RunFailed
from dominosweep.pipeline.files.storage import Store
from dominosweep.pipeline.runs import folder
from dominosweep.pipeline.runs.folder import Inventory, Record, read_record, tally_file
from dominosweep.pipeline.runs.manifest import Manifest
from dominosweep.pipeline.runs.parquet import read_bytes, tally_bytes

_GROUPS_AT_ONCE = 1 << 13


def tally_files(
    store: Store, run: str, parts: Sequence[int], digest: "hashlib._Hash"
) -> Iterator[bytes]:
    """The parts' tally files, each added to the digest. A damaged or foreign one raises."""
    for data in store.read_many(map(tally_file, parts)):
        if data is None or (record := read_record(data)) is None or record.run != run:
            raise changed(store)
        digest.update(data)
        yield data


def changed(store: Store) -> RunFailed:
    """The error for files that are no longer those of the inventory."""
    return RunFailed(f"{store.shown} changed while it was being read. Try again.")


def merged_tally(store: Store, inventory: Inventory) -> Arrays:
    """The tallies of all the parts that are done, as one."""
    saved, run = set(store.names(folder.BLOCK_TALLIES)), inventory.manifest.id

    def files() -> Iterator[bytes]:
        for block, (parts, expected) in inventory.blocks.items():
            name = folder.block_file(block)
            data = store.read(name) if name.rpartition("/")[2] in saved else None
            if data and read_record(data) == _block_record(inventory.manifest, expected):
                yield data
                continue
            yield from tally_files(store, run, parts, digest := hashlib.sha256())
            if digest.digest() != expected.digest():
                raise changed(store)

    return _merge(inventory.manifest, files()).result()


def save_block(store: Store, manifest: Manifest, block: int) -> None:
    """Save the merged tally of a block whose parts are all done, unless it is hardly smaller."""
    parts = range(block * folder.BLOCK_PARTS, (block + 1) * folder.BLOCK_PARTS)
    if saved := read_record(store.read(folder.block_file(block))):  # A part was computed again.
        deque(tally_files(store, manifest.id, parts, digest := hashlib.sha256()), maxlen=0)
        if saved == _block_record(manifest, digest):
            return
    digest, size = hashlib.sha256(), 0

    def files() -> Iterator[bytes]:
        nonlocal size
        for data in tally_files(store, manifest.id, parts, digest):
            size += len(data)
            yield data

    total = _merge(manifest, files())
    data = tally_bytes(total.result(), total.columns, _block_record(manifest, digest))
    if 2 * len(data) < size:
        store.write(folder.block_file(block), data, sync=False)


def _block_record(manifest: Manifest, digest: "hashlib._Hash") -> Record:
    return Record(manifest.id, -1, "", 0, 0, 0, digest.hexdigest())


def _merge(manifest: Manifest, files: Iterable[bytes]) -> Accumulator:
    total = Accumulator(manifest.tally, manifest.columns)
    pending, size = [], 0
    for data in files:
        pending.append(read_bytes(data))
        size += len(pending[-1]) + 64  # An empty table takes room too.
        if size >= _GROUPS_AT_ONCE:
            total.add_groups(from_arrow(pa.concat_tables(pending), total.columns))
            pending, size = [], 0
    if pending:
        total.add_groups(from_arrow(pa.concat_tables(pending), total.columns))
    return total
