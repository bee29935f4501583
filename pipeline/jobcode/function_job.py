"""Jobs from plain functions: one of an item, or one that adds columns to another job."""

import inspect
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, create_model

from dominosweep.pipeline.contract import INTEGER_TYPES, Batch, Column, Figure, Job, Row, Tally
from dominosweep.pipeline.data.columns import WrongColumns, conform, length, to_rows
from dominosweep.pipeline.data.tally import Accumulator, totals
from dominosweep.pipeline.errors import BadInput, suggest
from dominosweep.pipeline.jobcode import registry
from dominosweep.pipeline.jobcode.default_plots import default_plots
from dominosweep.pipeline.jobcode.fingerprint import with_recipe

Function = Callable[..., Any]
ColumnTypes = Mapping[str, str | type]

_PYTHON_TYPES: dict[object, str] = {bool: "bool", int: "int64", float: "float64", str: "string"}
_BATCH_ROWS = 1 << 14
_BATCH_SECONDS = 0.5


def function_job(
    *, size: int | Function, columns: ColumnTypes, **options: Any
) -> Callable[[Function], Job[Any]]:
    """Turn a function of one item into a job with the function's name.

    The function takes the item, an integer, and then the job's parameters. It returns a dict of
    its `columns`, a list of such dicts, or None for no row; with one column, just the value.
    `size` is the number of items, or a function of some of the parameters, by name. Every row
    also gets the column `item`. `options` are further fields of `Job`.
    """
    own = _columns(columns)

    def decorate(function: Function) -> Job[Any]:
        model = _parameters(function)
        size_of = size if callable(size) else lambda: size
        size_names = _argument_names(size_of, model.model_fields, "size")

        def rows(params: BaseModel, start: int, stop: int) -> Iterator[Row | None]:
            arguments = dict(params)
            for item in range(start, stop):
                try:
                    result = function(item, **arguments)
                    if not isinstance(result, list | Iterator):
                        result = () if result is None else (result,)
                    for each in result:
                        yield {"item": item, **_as_row(each, own)}
                except Exception as error:
                    error.add_note(f"This happened at item {item}.")
                    raise
                yield None

        everything = (Column("item", "int64", "the item's index"), *own)
        defaults: dict[str, Any] = {
            "name": function.__name__,
            "description": _first_line(function),
            "tally": _with_columns(Tally(), own),
            "smallest": ("item",),
        }
        return Job(
            params=model,
            columns=everything,
            size=with_recipe(
                lambda params: size_of(**{name: getattr(params, name) for name in size_names}), size
            ),
            compute=with_recipe(
                lambda params, start, stop, _: _batched(rows(params, start, stop), everything),
                function,
            ),
            **defaults | options,
        )

    return decorate


def extend(
    job: str | Job[Any], *, columns: ColumnTypes, arrays: bool = False, **options: Any
) -> Callable[[Function], Job[Any]]:
    """Turn a function of one row of `job` into a job with the function's name and more columns.

    The function's arguments are named after the columns and parameters that it needs. It returns
    a dict of the new `columns` or, if there is one, just the value. With `arrays`, it is given
    whole batches as NumPy arrays, and returns arrays. `options` are further fields of `Job`.
    """
    base = registry.installed_job(job) if isinstance(job, str) else job
    own, old = _columns(columns), [column.name for column in base.columns]

    def decorate(function: Function) -> Job[Any]:
        names = _argument_names(function, [*old, *base.params.model_fields], function.__name__)
        inputs = [name for name in names if name in old]

        def added(params: BaseModel, batch: Batch) -> Batch:
            fixed = {name: getattr(params, name) for name in names if name not in old}
            if arrays:
                return _as_row(function(**{n: batch[n].copy() for n in inputs}, **fixed), own)
            results = []
            for row in to_rows({name: batch[name] for name in inputs or list(batch)[:1]}):
                try:
                    results.append(_as_row(function(**(row if inputs else {}), **fixed), own))
                except Exception as error:
                    error.add_note(f"This happened at the row {row}.")
                    raise
            return {column.name: [row[column.name] for row in results] for column in own}

        def compute(params: Any, start: int, stop: int, wanted: Collection[str]) -> Iterator[Batch]:
            needed = [c for c in base.columns if c.name in {*wanted, *inputs, old[0]}]
            for given in base.compute(params, start, stop, {column.name for column in needed}):
                batch = conform(given, needed, base.columns)
                for first in range(0, length(batch), _BATCH_ROWS):
                    some = {name: each[first : first + _BATCH_ROWS] for name, each in batch.items()}
                    yield {**some, **added(params, some)}

        def reference(params: Any, item: int) -> list[Row] | None:
            rows = base.reference(params, item) if base.reference else ()
            return None if rows is None else [extended(params, row) for row in rows]

        def extended(params: Any, row: Row) -> Row:
            batch = conform({k: [v] for k, v in row.items()}, base.columns, base.columns)
            return {**row, **to_rows(conform(added(params, batch), own, own))[0]}

        def figures(params: Any, groups: Sequence[Row]) -> dict[str, Figure]:
            extra = totals(_with_columns(Tally(), own), own, groups)
            del extra["rows"]
            return {**_base_figures(base, params, groups), **extra}

        plots = (
            [*default_plots(_with_columns(Tally(), own), own), *base.plots] if base.plots else []
        )
        changes: dict[str, Any] = {
            "name": function.__name__,
            "description": _first_line(function),
            "columns": (*base.columns, *own),
            "compute": with_recipe(compute, base, function, arrays),
            "tally": _with_columns(base.tally, own),
            "figures": None if "tally" in options else figures,
            "known": () if {"tally", "figures"} & set(options) else base.known,
            "version": None,
            "claims": (),
            "plots": () if "tally" in options else plots,
            "trend": None,
            "fused_tally": None,
            "part_size": base.part_size if arrays else None,
            "threads": False,
            "reference": reference if base.reference else None,
            "unchecked": ()
            if "reference" in options
            else (*base.unchecked, *(c.name for c in own)),
        }
        return replace(base, **changes | options)

    return decorate


def _base_figures(base: Job[Any], params: Any, groups: Sequence[Row]) -> Mapping[str, Figure]:
    """The base job's figures, from the groups that its own tally would have had."""
    tally = Accumulator(base.tally, base.columns)
    batch = {column.name: [group[column.name] for group in groups] for column in tally.columns}
    tally.add_groups(conform(batch, tally.columns, tally.columns))
    merged = to_rows(tally.result())
    return (
        base.figures(params, merged) if base.figures else totals(base.tally, base.columns, merged)
    )


def _columns(types: ColumnTypes) -> tuple[Column, ...]:
    if not isinstance(types, Mapping) or not types:
        raise BadInput('columns must give a type for each name, as in columns={"steps": int}.')
    return tuple(Column(name, _PYTHON_TYPES.get(kind, str(kind))) for name, kind in types.items())


def _with_columns(tally: Tally, columns: Sequence[Column]) -> Tally:
    """The tally, also grouped by each flag, and with the sum and range of each number."""
    integers = [column.name for column in columns if column.type in INTEGER_TYPES]
    numbers = [*integers, *(column.name for column in columns if column.type == "float64")]
    return Tally(
        by=[*tally.by, *(column.name for column in columns if column.type == "bool")],
        sums=[*tally.sums, *integers],
        least=[*tally.least, *numbers],
        greatest=[*tally.greatest, *numbers],
    )


def _first_line(function: Function) -> str:
    return (inspect.getdoc(function) or "").partition("\n")[0]


def _parameters(function: Function) -> type[BaseModel]:
    arguments = list(inspect.signature(function, eval_str=True).parameters.values())
    if not arguments:
        raise BadInput(f"{function.__name__} must take the item as its first argument.")
    fields: dict[str, Any] = {}
    for argument in arguments[1:]:
        kind, default = argument.annotation, argument.default
        if kind is argument.empty:
            kind = int if default is argument.empty or default is None else type(default)
            kind = kind | None if default is None else kind
        fields[argument.name] = (kind, ... if default is argument.empty else default)
    model: type[BaseModel] = create_model("Params", __config__={"validate_default": True}, **fields)
    return model


def _argument_names(function: Function, offered: Collection[str], role: str) -> list[str]:
    names = list(inspect.signature(function).parameters)
    for name in names:
        if name not in offered:
            raise BadInput(
                f"{role} takes the unknown argument {name!r}.{suggest(name, offered)} "
                f"It can take: {', '.join(offered) or 'nothing'}."
            )
    return names


def _as_row(result: Any, columns: Sequence[Column]) -> Row:
    if not isinstance(result, dict):
        if len(columns) == 1:
            return {columns[0].name: result}
        returned = f"a {type(result).__name__}"
    elif len(result) == len(columns) and all(column.name in result for column in columns):
        return result
    else:
        returned = f"the columns {', '.join(map(str, result)) or '(none)'}"
    declared = ", ".join(column.name for column in columns)
    raise WrongColumns(f"it returned {returned}, but declares the columns {declared}")


def _batched(rows: Iterable[Row | None], columns: Sequence[Column]) -> Iterator[Batch]:
    """The rows as batches, often enough that a run can stop. None only lets time be checked."""
    pending: list[Row] = []
    due = time.monotonic() + _BATCH_SECONDS

    def batch() -> Batch:
        return {column.name: [row[column.name] for row in pending] for column in columns}

    for row in rows:
        if row is not None:
            pending.append(row)
        if len(pending) >= _BATCH_ROWS or time.monotonic() >= due:
            yield batch()
            pending, due = [], time.monotonic() + _BATCH_SECONDS
    yield batch()
