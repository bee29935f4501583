"""dominosweep run"""

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import print_json, results_only


@options.takes_sweep_options
def run(given: options.SweepOptions, as_json: options.Json = False) -> None:
    """Run or resume a sweep, or a grid of them, and print the figures."""
    from dominosweep.pipeline.answers.sequence import raise_failures
    from dominosweep.pipeline.cli import grids, state
    from dominosweep.pipeline.sweeps.outcome import Outcome
    from dominosweep.pipeline.sweeps.sweep import by_grid, grid_name

    summaries = []
    with given.runner() as runner:
        with results_only():
            sweeps = given.sweeps()
            groups = by_grid(sweeps)
            for sweep in sweeps[len(groups[0]) :]:
                runner.check(sweep)
        for group in groups:
            with results_only():
                results = runner.execute_all(group, grid_name(group))
            if not group[0].grid.axes:
                raise_failures(group, results)
            if as_json:
                summaries += list(map(grids.point_json, group, results))
            elif group[0].grid.axes:
                grids.print_grid(group, results)
            elif isinstance(results[0], Outcome):
                state.print_summary(results[0])
                print(flush=True)
            if not all(isinstance(result, Outcome) for result in results):
                break
    if as_json:
        print_json(grids.one_or_many(sweeps, summaries))
    elif not group[0].grid.axes and isinstance(results[0], Outcome):
        state.print_next_step(results[0])
    raise_failures(group, results)
