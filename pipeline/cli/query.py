"""dominosweep query"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import destination
from dominosweep.pipeline.errors import BadInput


def query(
    sql: Annotated[
        str, Argument(metavar="SQL", help="The run NAME is the table NAME; also NAME_tally.")
    ],
    form: Annotated[
        Literal["table", "csv", "json"] | None,
        Option("--format", help="By default a table, or what --output's name ends in."),
    ] = None,
    output: Annotated[str | None, Option(metavar="FILE", help="Write to this file.")] = None,
    results: options.Results = None,
    partial: options.Partial = False,
) -> None:
    """Ask DuckDB SQL of stored rows and tallies."""
    from dominosweep.pipeline.answers.query import Database
    from dominosweep.pipeline.files.formats import WRITERS
    from dominosweep.pipeline.files.text_file import read_text

    ending = Path(output or "").suffix.lower().lstrip(".")
    if form is None and ending in ("parquet", "xlsx"):
        raise BadInput(f"--output {output}: the formats are table, csv and json.")
    write = WRITERS[form or (ending if ending in WRITERS else "table")]
    with destination(output) as out:
        answer = Database(results, partial).ask(read_text("-") if sql == "-" else sql)
        write(answer.names, answer.rows, out)
