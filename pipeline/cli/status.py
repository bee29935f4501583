"""dominosweep status"""

import textwrap
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import print_columns, print_json
from dominosweep.pipeline.errors import BadInput, SweepError

if TYPE_CHECKING:
    from dominosweep.pipeline.runs.stored import StoredRun

_LISTED = 10


def status(
    words: Annotated[
        list[str] | None,
        Argument(metavar="[RUN | JOB KEY=A..B ...]", help="One run, or a grid; else all runs."),
    ] = None,
    results: options.Results = None,
    keep: options.GridKeep = None,
    as_json: options.Json = False,
) -> None:
    """Show how far runs have come, and any failures."""
    from dominosweep.pipeline.cli.grids import names_sweeps
    from dominosweep.pipeline.runs.stored import open_named

    if not words:
        _list_all(results, as_json)
    elif names_sweeps(words):
        _list_grid(options.SweepOptions(words[0], words[1:], results=results, keep=keep), as_json)
    elif len(words) > 1:
        raise BadInput("Name one run, or a job and its parameters as KEY=VALUE or KEY=A..B.")
    elif as_json:
        print_json(_state(open_named(words[0], results)))
    else:
        _describe(open_named(words[0], results))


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
            states.append(_state(run))
            lines.append(_line(run, states[-1]))
    if as_json:
        print_json({"runs": states, "unreadable": unreadable})
    else:
        print(f"Runs in {folder.shown}:" if lines else f"There are no runs in {folder.shown}.")
        print_columns(lines, right=[2])


def _line(run: "StoredRun", state: dict[str, Any]) -> list[str]:
    from dominosweep.pipeline.cli.state import sweep_text
    from dominosweep.pipeline.files.formats import printable

    word = "failed" if state["failures"] else "damaged" if state["damaged"] else "partial"
    parts = f"{state['parts_done']:,}/{state['parts']:,} parts"
    return [
        printable(run.store.name),
        "complete" if state["complete"] else word,
        parts,
        sweep_text(run),
    ]


def _list_grid(given: options.SweepOptions, as_json: bool) -> None:
    from dominosweep.pipeline.cli.grids import runs_of, sweep_json
    from dominosweep.pipeline.files.formats import printable

    states, lines = [], []
    for sweep, run in runs_of(given):
        states.append(_state(run) if run else sweep_json(sweep))
        absent = [printable(sweep.store.name), "not begun", "", ""]
        lines.append(_line(run, states[-1]) if run else absent)
    if as_json:
        print_json({"runs": states, "unreadable": []})
    else:
        print(
            f"{sum(state['complete'] for state in states):,} of {len(states):,} runs are complete:"
        )
        print_columns(lines, right=[2])
