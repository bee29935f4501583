"""dominosweep find"""

import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import print_json, results_only

if TYPE_CHECKING:
    from dominosweep.pipeline.runs.stored import StoredRun

_WIDE_TYPES = ("int64", "uint64", "bignum")


def find(
    run: options.RunName,
    condition: Annotated[str, Argument(metavar="CONDITION", help="SQL on the run's columns.")],
    order_by: Annotated[
        str | None, Option(metavar="COLUMN", help="What smallest means, such as 'a, b desc'.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=10_000, help="How many to show.")] = 3,
    results: options.Results = None,
    partial: options.Partial = False,
    as_json: options.Json = False,
) -> None:
    """Draw the smallest rows that meet a condition."""
    from dominosweep.pipeline.answers.find import drawing as draw
    from dominosweep.pipeline.answers.find import find as search
    from dominosweep.pipeline.files.formats import json_text, printable
    from dominosweep.pipeline.runs.stored import open_named
    from dominosweep.pipeline.sweeps.figures import job_of
    from dominosweep.pipeline.wording import digits

    stored = open_named(run, results).require_whole(partial)
    with results_only():
        bound = job_of(stored)
        order = order_by.split(",") if order_by else list(bound.job.smallest if bound else ())
        found = search(stored, condition, order, limit)
        drawings = [draw(bound, row) for row in found.rows]
    inventory = stored.inventory
    if as_json:
        wide = [column.name for column in stored.manifest.columns if column.type in _WIDE_TYPES]
        rows = [row | {name: digits(row[name]) for name in wide} for row in found.rows]
        counts = {
            "matches": found.matches,
            "examined": inventory.rows_stored,
            "unexamined": inventory.rows_counted - inventory.rows_stored,
        }
        print_json(
            {name: str(count) for name, count in counts.items()}
            | {"complete": inventory.complete, "rows": rows, "drawings": drawings}
        )
        return
    print(_verdict(stored, found.matches))
    if found.rows:
        by = ", ".join(each.strip() for each in order) or stored.manifest.columns[0].name
        print(f"The first{f' {len(found.rows)}' if len(found.rows) > 1 else ''} by {by}:")
    for row, drawing in zip(found.rows, drawings, strict=True):
        values = printable(" ".join(f"{name}={json_text(value)}" for name, value in row.items()))
        lines = [*map(printable, (drawing or "").splitlines())]
        lines += textwrap.wrap(values, 96, break_long_words=False, break_on_hyphens=False)
        print("\n" + textwrap.indent("\n".join(lines), "  "))


def _verdict(run: "StoredRun", matches: int) -> str:
    """The count, and exactly what it was counted among."""
    from dominosweep.pipeline.wording import counted, grouped

    inventory = run.inventory
    skipped = inventory.rows_counted - inventory.rows_stored
    among = counted(inventory.rows_stored, "row")
    count = {0: "No match", 1: "1 match"}.get(matches, f"{grouped(matches)} matches")
    if not skipped and inventory.complete:
        return f"{count} among all {among}."
    lines = [f"{count} among the {among} stored."]
    if skipped:
        lines.append(
            f"{counted(skipped, 'row')} went unexamined: keep was {run.manifest.keep.text!r}."
        )
    if not inventory.complete:
        lines.append(f"The run is unfinished: this covers {run.coverage}.")
    return "\n".join(lines)
