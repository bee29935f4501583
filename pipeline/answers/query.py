"""SQL over stored runs: the run NAME is the table NAME, and its tally is NAME_tally."""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb

from dominosweep.pipeline.contract import Column
from dominosweep.pipeline.data import sql
from dominosweep.pipeline.data.columns import allocate, to_arrow
from dominosweep.pipeline.data.tally import tally_columns
from dominosweep.pipeline.errors import BadInput, RunFailed, SweepError, suggest
from dominosweep.pipeline.files.storage import DiskStore
from dominosweep.pipeline.runs.locations import (
    Location,
    is_name,
    is_run,
    locate,
    results_store,
    run_names,
)
from dominosweep.pipeline.runs.manifest import read_manifest
from dominosweep.pipeline.runs.stored import StoredRun, open_named
from dominosweep.pipeline.wording import parse_digits

_TALLY = "_tally"
_ROWS_AT_ONCE = 4096
_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)


@dataclass(frozen=True)
class Answer:
    """The result of a query. `rows` can be read once, and its integers are Python's."""

    names: list[str]
    rows: Iterator[tuple[Any, ...]]


class Database:
    """A DuckDB connection in which runs become views when a query names them."""

    def __init__(self, results: Location | None = None, partial: bool = False) -> None:
        self._results, self._partial = results, partial
        self._connection = sql.connect()
        self._connection.execute("SET enable_progress_bar = false").fetchall()
        self._views: dict[str, tuple[Column, ...]] = {}
        # The same, but with the sums that are HUGEINT no longer called bignums.
        self._exposed: dict[str, tuple[Column, ...]] = {}
        self._runs: dict[str, StoredRun] = {}

    def ask(self, query: str) -> Answer:
        """Run one reading statement."""
        sql.check_text(query)
        if re.fullmatch(r"\s*show\s+(all\s+)?tables\s*;?\s*", query, re.IGNORECASE):
            return Answer(["name"], ((name,) for name in self._table_names()))
        try:
            statements = self._connection.extract_statements(query)
        except duckdb.Error as error:
            raise self._refusal(error, self._tables_mentioned(query)) from None
        try:
            if len(statements) != 1 or statements[0].type not in _READING:
                raise BadInput(
                    "Give one SQL statement that reads, such as SELECT. Save with --output."
                )
            self._execute(query)
            if sql.rounds_bignums(query, self._exposed):
                raise BadInput(f"The query would round a bignum. {sql.ROUNDING}")
            description = self._connection.description
            first = self._connection.fetchmany(_ROWS_AT_ONCE)
        except duckdb.Error as error:
            raise self._refusal(error, self._views) from None
        names = [column[0] for column in description]
        return Answer(names, self._rows(first, [column[1] for column in description]))

    def _execute(self, query: str) -> None:
        # The binder knows best which names are tables, and not aliases or common expressions.
        while True:
            try:
                self._connection.execute(query)
                return
            except duckdb.CatalogException as error:
                missing = re.search(r"Table with name (.*) does not exist!", str(error))
                if missing is None or missing[1] in self._views:
                    raise
                self._attach(missing[1])

    def _rows(self, batch: list[Any], types: list[Any]) -> Iterator[tuple[Any, ...]]:
        has_bignums = any("BIGNUM" in str(kind) for kind in types)
        while batch:
            yield from (tuple(map(_exact, row, types)) for row in batch) if has_bignums else batch
            try:
                batch = self._connection.fetchmany(_ROWS_AT_ONCE)
            except duckdb.Error as error:
                raise self._refusal(error, self._views) from None

    def _table_names(self) -> list[str]:
        runs = run_names(results_store(self._results))
        return [table for name in runs for table in (name, name + _TALLY)]

    def _attach(self, table: str) -> None:
        meanings = [(run, False) for run in self._runs_called(table)]
        if table.lower().endswith(_TALLY) and len(table) > len(_TALLY):
            meanings += [(run, True) for run in self._runs_called(table[: -len(_TALLY)])]
        if not meanings:
            names = self._table_names()
            listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
            where = results_store(self._results).shown
            raise BadInput(
                f"There is no table {table!r}.{suggest(table, names)} "
                + (f"The tables in {where} are {listed}." if names else f"{where} holds no runs.")
            )
        if len(meanings) > 1:
            both = " or the run ".join(run for run, _ in meanings)
            raise BadInput(f"The table {table!r} could come from the run {both}. Rename one.")
        [(name, is_tally)] = meanings
        if name not in self._runs:
            self._runs[name] = open_named(name, self._results).require_whole(self._partial)
        if is_tally:
            self.add_tally(table, self._runs[name])
        else:
            self._runs[name].note_if_filtered()
            self.add_rows(table, self._runs[name])

    def _runs_called(self, name: str) -> list[str]:
        """SQL ignores case, so a name stands for each run that differs from it only in that."""
        folder = results_store(self._results)
        names = folder.entries() if is_name(name) else {}
        alike = [n for n in sorted(names) if n.lower() == name.lower() and is_run(folder.child(n))]
        return alike or [name] * is_run(locate(name, self._results))

    def add_rows(self, table: str, run: StoredRun) -> None:
        """Make the run's stored rows a table."""
        columns, source = run.manifest.columns, f"_source_{len(self._views)}"
        paths, _ = run.store.arrow_source(run.rows_files)
        if not paths:
            self._connection.register(source, to_arrow(allocate(columns, 0), columns))
        elif isinstance(run.store, DiskStore) and "\\" not in run.store.location:
            # DuckDB reads each path as a pattern, and a folder named x=7 as a column.
            patterns = [glob.escape(path) for path in paths]
            self._connection.read_parquet(patterns, hive_partitioning=False).create_view(source)
        else:
            from dominosweep.pipeline.runs.tables import dataset

            self._connection.register(source, dataset(run))
        self._add_view(table, source, columns, sql.select_list(columns))

    def add_tally(self, table: str, run: StoredRun) -> None:
        """Make the run's tally a table."""
        columns, source = run.tally_columns, f"_source_{len(self._views)}"
        self._connection.register(source, to_arrow(run.tally, columns))
        # At most 2^63 values of 64 bits add up to less than 2^127.
        narrow = {column.name for column in run.manifest.columns if column.type != "bignum"}
        sums = [name for name, _, of in run.manifest.tally.aggregates if of in narrow]
        self._add_view(table, source, columns, sql.select_list(columns, hugeints=sums))
        self._exposed[table] = tuple(
            Column(c.name, "int64") if c.name in sums else c for c in columns
        )

    def _add_view(self, table: str, source: str, columns: tuple[Column, ...], select: str) -> None:
        view = f"CREATE TEMP VIEW {sql.quoted(table)} AS SELECT {select} FROM {source}"
        self._connection.execute(view).fetchall()
        self._views[table] = self._exposed[table] = columns

    def _tables_mentioned(self, text: str) -> dict[str, tuple[Column, ...]]:
        """The columns of the tables that a query which does not parse seems to be about."""
        words, results, found = set(re.findall(r"\w+", text)), results_store(self._results), {}
        for name in run_names(results):
            if words & {name, name + _TALLY} and (manifest := read_manifest(results.child(name))):
                found[name] = manifest.columns
                found[name + _TALLY] = tally_columns(manifest.tally, manifest.columns)
        return {table: columns for table, columns in found.items() if table in words}

    def _refusal(self, error: duckdb.Error, tables: dict[str, tuple[Column, ...]]) -> SweepError:
        if isinstance(error, duckdb.OutOfMemoryException | duckdb.IOException):
            return RunFailed(f"The query failed: {sql.complaint(error)}.")
        columns = "".join(
            f" The columns of {table} are {', '.join(column.name for column in columns)}."
            for table, columns in tables.items()
        )
        hint = columns or " See the columns of a table with: DESCRIBE table"
        return BadInput(f"Bad SQL: {sql.complaint(error)}.{hint}")


def _exact(value: Any, kind: Any) -> Any:
    """The value with each BIGNUM in it, which DuckDB hands over as text, as an integer."""
    if value is None or "BIGNUM" not in str(kind):
        return value
    if kind.id == "bignum":
        return parse_digits(value)
    children = [child for _, child in kind.children]
    if kind.id in ("list", "array"):
        return [_exact(each, children[0]) for each in value]
    if kind.id == "map":
        return {key: _exact(each, children[1]) for key, each in value.items()}
    if isinstance(value, dict):
        return dict(zip(value, map(_exact, value.values(), children), strict=True))
    return list(map(_exact, value, children)) if isinstance(value, tuple) else value
