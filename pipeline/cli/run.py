"""dominosweep run"""

import sys

from dominosweep.pipeline.cli import options, process
from dominosweep.pipeline.cli.output import print_json, results_only


def run(
    what: options.What,
    assignments: options.Assignments = None,
    out: options.Out = None,
    results: options.Results = None,
    keep: options.Keep = None,
    fresh: options.Fresh = False,
    allow_code_change: options.AllowCodeChange = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    cluster: options.Cluster = None,
    shard: options.Shard = None,
    dashboard: options.Dashboard = False,
    wait: options.Wait = None,
    as_json: options.Json = False,
) -> None:
    """Run or resume a sweep, and print its summary."""
    from dominosweep.pipeline.cli import state
    from dominosweep.pipeline.data.params import parse_assignments
    from dominosweep.pipeline.execution.placement import Placement, Shard
    from dominosweep.pipeline.execution.runner import Runner
    from dominosweep.pipeline.sweeps.sweep import prepare

    runner = Runner(
        command=["dominosweep", *sys.argv[1:]],
        placement=Placement(
            workers=workers,
            scheduler=scheduler,
            profile=cluster,
            dashboard=dashboard,
            wait_seconds=wait,
        ),
        shard=None if shard is None else Shard.parse(shard),
        on_start=process.collect_garbage_as_usual,
        fresh=fresh,
        allow_code_change=allow_code_change,
    )
    outcomes = []
    with runner:
        with results_only():
            overrides = parse_assignments(assignments or ())
            sweeps = prepare(what, overrides, keep=keep, out=out, results=results)
        for sweep in sweeps[1:]:
            runner.check(sweep)
        for sweep in sweeps:
            with results_only():
                outcomes.append(runner.execute(sweep))
            if not as_json:
                state.print_summary(outcomes[-1])
                print(flush=True)
    if as_json:
        summaries = [state.summary_json(outcome) for outcome in outcomes]
        print_json(summaries[0] if len(sweeps) == 1 else {"runs": summaries})
    else:
        state.print_next_step(outcomes[-1])
