"""Giving a finished part to another run, or another start, in which it has the same items."""

import shutil

from dominosweep.pipeline.data.columns import from_arrow
from dominosweep.pipeline.errors import RunFailed
from dominosweep.pipeline.runs.folder import read_record, rows_file, tally_file
from dominosweep.pipeline.runs.parquet import read_bytes, tally_bytes
from dominosweep.pipeline.runs.stored import StoredRun


def transfer_part(source: StoredRun, part: int, target: StoredRun) -> None:
    """Copy the rows, unless the two share a folder, and write the tally in the target's name."""
    tally, (old, new) = source.store.read(tally_file(part)), (source.manifest, target.manifest)
    record = read_record(tally)
    if tally is None or record is None or (record.run, record.stamp) != (old.id, old.stamp):
        raise RunFailed(f"{source.store.shown} changed while it was being read. Try again.")
    if source.store.location != target.store.location:
        name = rows_file(part)
        with source.store.reading(name) as original, target.store.writing(name) as copy:
            shutil.copyfileobj(original, copy)
            source.store.guard()
    if (old.id, old.stamp) != (new.id, new.stamp):
        columns, record = source.tally_columns, record._replace(run=new.id, stamp=new.stamp)
        tally = tally_bytes(from_arrow(read_bytes(tally), columns), columns, record)
    target.store.write(tally_file(part), tally)
