"""Writing and reading the two Parquet files of a part."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dominosweep.pipeline.contract import INTEGER_TYPES, Column
from dominosweep.pipeline.data.columns import (
    Arrays,
    allocate,
    has_text,
    length,
    schema_of,
    to_arrow,
)
from dominosweep.pipeline.runs.folder import Record, seal


class Checksummed(io.RawIOBase):
    """Counts and hashes what is written, and passes it on to `file` if there is one."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        self.digest = hashlib.sha256()
        self.size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._file is not None:
            self._file.write(data)
        self.digest.update(data)
        self.size += len(data)
        return len(data)


def parquet_writer(sink: Any, columns: Sequence[Column]) -> pq.ParquetWriter:
    """On neighbouring items, deltas and zstd take a hundredth of the default settings' space."""
    numbers = [
        each.name for each in columns if each.type in INTEGER_TYPES and each.type != "bignum"
    ]
    return pq.ParquetWriter(
        sink,
        schema_of(columns),
        compression="zstd",
        compression_level=1,
        use_dictionary=False,
        column_encoding=dict.fromkeys(numbers, "DELTA_BINARY_PACKED"),
        max_rows_per_page=1 << 20,
        write_page_checksum=True,
        store_schema=False,
    )


def write_rows(sink: Checksummed, batches: Iterable[Arrays], columns: Sequence[Column]) -> int:
    """Write a rows file, and return how many rows it has."""
    total = 0
    with parquet_writer(sink, columns) as writer:
        for group in _row_groups(batches, columns):
            writer.write_table(group, row_group_size=len(group))
            total += len(group)
    return total


def _row_groups(batches: Iterable[Arrays], columns: Sequence[Column]) -> Iterator[pa.Table]:
    """The rows in groups of a fixed size, so that the file's bytes do not depend on the batches.

    Each table shares the memory of the next.
    """
    size = 1 << 16 if has_text(columns) else 1 << 20
    group, filled = allocate(columns, size), 0
    for batch in batches:
        taken, total = 0, length(batch)
        if (filled, total) == (0, size):
            yield to_arrow(batch, columns)
            continue
        while taken < total:
            count = min(total - taken, size - filled)
            for name, values in group.items():
                values[filled : filled + count] = batch[name][taken : taken + count]
            taken, filled = taken + count, filled + count
            if filled == size:
                yield to_arrow(group, columns)
                filled = 0
    if filled:
        yield to_arrow({name: values[:filled] for name, values in group.items()}, columns)


def tally_bytes(groups: Arrays, columns: Sequence[Column], record: Record) -> bytes:
    """The content of a tally file."""
    sink = io.BytesIO()
    with parquet_writer(sink, columns) as writer:
        writer.write_table(to_arrow(groups, columns))
        writer.add_key_value_metadata({"dominosweep": record.to_json()})
    return seal(sink.getvalue())


def read_bytes(data: bytes) -> pa.Table:
    """The table in a small file."""
    return pq.ParquetFile(pa.BufferReader(data), pre_buffer=False).read(use_threads=False)


def same_rows(first: IO[bytes], second: IO[bytes]) -> bool:
    """Whether two of our files hold the same table. NaN equals itself here."""
    a, b = (pq.ParquetFile(file, pre_buffer=False) for file in (first, second))
    if a.schema_arrow != b.schema_arrow or a.num_row_groups != b.num_row_groups:
        return False
    for group in range(a.num_row_groups):
        for x, y in zip(*(f.read_row_group(group, use_threads=False) for f in (a, b)), strict=True):
            if pa.types.is_floating(x.type):
                x, y = x.combine_chunks().view(pa.int64()), y.combine_chunks().view(pa.int64())
            if not x.equals(y):
                return False
    return True
