"""A run's rows and tally as pandas, Arrow and Dask tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from dominosweep.pipeline.contract import Column
from dominosweep.pipeline.data.columns import from_arrow, schema_of, to_arrow
from dominosweep.pipeline.errors import BadInput, suggest
from dominosweep.pipeline.runs.locations import open_store
from dominosweep.pipeline.runs.stored import StoredRun

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd


class Table:
    """The rows or the tally of a run. Nothing is read until one of the methods is called.

    Integers that may pass 64 bits are decimal strings in Arrow and Dask, and Python integers in
    pandas. Each method takes the names of the columns to read, or reads them all.
    """

    def __init__(self, run: StoredRun, *, tally: bool) -> None:
        self._run, self._is_tally = run, tally
        self._columns = run.tally_columns if tally else run.manifest.columns

    def __repr__(self) -> str:
        return f"<{'tally' if self._is_tally else 'rows'} of {self._run.store.shown}>"

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        """An Arrow table, in memory."""
        chosen = self._choose(columns)
        if self._is_tally:
            return to_arrow(self._run.tally, chosen)
        self._run.note_if_filtered()
        return dataset(self._run).to_table(columns=[column.name for column in chosen])

    def to_pandas(self, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        """A pandas frame, in memory."""
        table = self.to_arrow(columns)
        frame: pd.DataFrame = table.to_pandas()
        bignums = [column for column in self._choose(columns) if column.type == "bignum"]
        for name, values in from_arrow(table, bignums).items():
            frame[name] = values.astype(object)
        return frame

    def to_dask(self, columns: Sequence[str] | None = None) -> "dd.DataFrame":
        """A Dask frame, with a partition for each Parquet row group."""
        import dask.dataframe as dd

        run, schema = self._run, schema_of(self._choose(columns))
        if self._is_tally or not run.rows_files:
            whole = self.to_arrow(columns).to_pandas()
            return cast(dd.DataFrame, dd.from_pandas(whole, npartitions=1))
        run.note_if_filtered()
        pieces = [
            (name, group)
            for name, fragment in zip(run.rows_files, dataset(run).get_fragments(), strict=True)
            for group in range(fragment.num_row_groups)
        ]
        meta = schema.empty_table().to_pandas()
        arguments = [run.store.location, schema.names]
        return cast(dd.DataFrame, dd.from_map(_read_piece, pieces, args=arguments, meta=meta))

    def _choose(self, names: Sequence[str] | None) -> list[Column]:
        by_name = {column.name: column for column in self._columns}
        wanted = [names] if isinstance(names, str) else list(names or by_name)
        for name in wanted:
            if name not in by_name:
                raise BadInput(
                    f"There is no column {name!r}.{suggest(name, by_name)} "
                    f"The columns are {', '.join(by_name)}."
                )
        return [by_name[name] for name in wanted]


def dataset(run: StoredRun) -> Any:
    """The checked rows files as an Arrow dataset."""
    import pyarrow.dataset as ds

    paths, filesystem = run.store.arrow_source(run.rows_files)
    schema = schema_of(run.manifest.columns)
    return ds.dataset(paths, schema=schema, format="parquet", filesystem=filesystem)


def _read_piece(piece: tuple[str, int], location: str, names: list[str]) -> Any:
    [path], filesystem = open_store(location).arrow_source([piece[0]])
    with pq.ParquetFile(path, filesystem=filesystem, page_checksum_verification=True) as file:
        return file.read_row_group(piece[1], columns=names).to_pandas()
