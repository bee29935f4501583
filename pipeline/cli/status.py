"""dominosweep status"""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import print_columns, print_json
from dominosweep.pipeline.errors import SweepError

if TYPE_CHECKING:
    from dominosweep.pipeline.runs.stored import StoredRun

_LISTED = 10


def status(
    run: Annotated[str | None, Argument(metavar="[RUN]", help="One run; else all.")] = None,
    results: options.Results = None,
    as_json: options.Json = False,
) -> None:
    """Show how far runs have come, and any failures."""
    from dominosweep.pipeline.runs.stored import open_named

    if run is None:
        _list_all(results, as_json)
    elif as_json:
        print_json(_state(open_named(run, results)))
    else:
        _describe(open_named(run, results))


def _state(run: "StoredRun") -> dict[str, Any]:
    from dominosweep.pipeline.cli.state import state_json
    from dominosweep.pipeline.runs.history import failures

    damaged = [{"part": part, "problem": text} for part, text in run.inventory.damaged.items()]
    return state_json(run) | {"failures": failures(run.store, run.inventory), "damaged": damaged}


def _describe(run: "StoredRun") -> None:
    from dominosweep.pipeline.cli.state import print_state
    from dominosweep.pipeline.files.formats import printable

    state = _state(run)
    print_state(run)
    for each in state["damaged"][:_LISTED]:
        print(f"Part {each['part']} is damaged: {each['problem']}")
    for number, each in enumerate(state["failures"][:_LISTED]):
        lines = [printable(line) for line in each["error"].splitlines()]
        print(f"Part {each['part']} (items {each['start']} to {int(each['stop']) - 1}) failed:")
        print(textwrap.indent("\n".join(lines[-1:] if number else lines), "  "))
    if more := sum(len(state[kind][_LISTED:]) for kind in ("damaged", "failures")):
        print(f"--json lists {more:,} more.")
    if not run.inventory.complete:
        print(f"Resume with: {run.resume_command}")


def _list_all(results: str | None, as_json: bool) -> None:
    from dominosweep.pipeline.cli.state import sweep_text
    from dominosweep.pipeline.files.formats import printable
    from dominosweep.pipeline.runs.locations import results_store, run_names
    from dominosweep.pipeline.runs.stored import open_at

    folder = results_store(results)
    states, unreadable, lines = [], [], []
    for name in run_names(folder):
        try:
            run = open_at(folder.child(name))
        except SweepError as error:
            unreadable.append({"name": name, "problem": str(error)})
            lines.append([printable(name), "unreadable", "", str(error)])
            continue
        if run is not None:
            states.append(state := _state(run))
            word = "failed" if state["failures"] else "damaged" if state["damaged"] else "partial"
            parts = f"{state['parts_done']:,}/{state['parts']:,} parts"
            word = "complete" if state["complete"] else word
            lines.append([printable(name), word, parts, sweep_text(run)])
    if as_json:
        print_json({"runs": states, "unreadable": unreadable})
    else:
        print(f"Runs in {folder.shown}:" if lines else f"There are no runs in {folder.shown}.")
        print_columns(lines, right=[2])
