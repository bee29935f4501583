"""The smallest stored rows that meet a condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dominosweep.pipeline.answers.query import Database
from dominosweep.pipeline.contract import Column, Row
from dominosweep.pipeline.data import sql
from dominosweep.pipeline.data.condition import Condition
from dominosweep.pipeline.errors import BadInput, note, suggest
from dominosweep.pipeline.runs.stored import BoundJob, StoredRun


@dataclass(frozen=True)
class Found:
    """How many stored rows match, and the first few of them."""

    matches: int
    rows: list[dict[str, Any]]


def find(run: StoredRun, condition: str, order: Sequence[str], limit: int) -> Found:
    """`order` names columns, each perhaps followed by `desc`. The other columns break ties."""
    columns = run.manifest.columns
    where = Condition(condition.strip().rstrip(";"), columns, role="condition").expression
    keys = [_sort_key(text, columns) for text in order]
    keys += [sql.quoted(column.name) for column in columns]
    database = Database()
    database.add_rows("stored", run)
    [(matches,)] = database.ask(f"SELECT count(*) FROM stored WHERE {where}").rows
    if not matches:
        return Found(0, [])
    answer = database.ask(f"FROM stored WHERE {where} ORDER BY {', '.join(keys)} LIMIT {limit}")
    return Found(matches, [dict(zip(answer.names, row, strict=True)) for row in answer.rows])


def _sort_key(text: str, columns: Sequence[Column]) -> str:
    names = [column.name.lower() for column in columns]
    name, *direction = text.lower().split() or [""]
    if name not in names or direction not in ([], ["asc"], ["desc"]):
        raise BadInput(
            f"Cannot order by {text.strip()!r}.{suggest(name, names)} "
            f"The columns are {', '.join(column.name for column in columns)}."
        )
    return " ".join([sql.quoted(name), *direction])


def drawing(bound: BoundJob | None, row: Row) -> str | None:
    """The row as its job draws it, if it can."""
    if bound is None or bound.job.show is None:
        return None
    try:
        return str(bound.job.show(bound.params, row))
    except Exception as error:
        note(f"{bound.job.name} could not draw a row: {type(error).__name__}: {error}")
        return None
