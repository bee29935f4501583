"""dominosweep report"""

from typing import Annotated

from typer import Argument, Option

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import destination, output_path, results_only
from dominosweep.pipeline.errors import note


def report(
    runs: Annotated[list[str], Argument(metavar="RUN...", help="The runs to describe.")],
    output: Annotated[str, Option(metavar="FILE.html", help="The page to write; - prints it.")],
    results: options.Results = None,
    partial: options.Partial = False,
) -> None:
    """Write one HTML page with figures, plots and examples."""
    from dominosweep.pipeline.answers.report.page import page
    from dominosweep.pipeline.runs.stored import open_named

    if output != "-":
        output_path(output, ".html", ".htm")
    opened = (open_named(run, results) for run in runs)
    stored = [run.require_whole(partial) for run in {r.store.location: r for r in opened}.values()]
    with destination(output) as out:
        with results_only():
            text = page(stored)
        out.write(text)
    if output != "-":
        note(f"Wrote {output}.")
