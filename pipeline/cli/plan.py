"""dominosweep plan"""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from dominosweep.pipeline.cli import options
from dominosweep.pipeline.cli.output import print_columns, print_json, results_only

if TYPE_CHECKING:
    from dominosweep.pipeline.execution.placement import Placement, Shard
    from dominosweep.pipeline.runs.stored import StoredRun
    from dominosweep.pipeline.sweeps.sweep import Sweep

_START_SECONDS = 1.5


def plan(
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
    """Estimate a sweep's time and disk. Takes what run takes, and writes nothing."""
    from dominosweep.pipeline.data.params import parse_assignments
    from dominosweep.pipeline.execution.placement import Placement, Shard
    from dominosweep.pipeline.execution.runner import Runner
    from dominosweep.pipeline.sweeps.sweep import prepare

    placement = Placement(workers=workers, scheduler=scheduler, profile=cluster, wait_seconds=wait)
    share = Shard.parse(shard) if shard is not None else Shard()
    runner = Runner(command=[], fresh=fresh, allow_code_change=allow_code_change)
    with results_only():
        overrides = parse_assignments(assignments or ())
        sweeps = prepare(what, overrides, keep=keep, out=out, results=results)
        plans = [_plan(sweep, runner.check(sweep), placement, share) for sweep in sweeps]
    if as_json:
        print_json(plans[0] if len(plans) == 1 else {"runs": plans})
        return
    for each in plans:
        _describe(each)


def _plan(
    sweep: "Sweep", run: "StoredRun | None", placement: "Placement", shard: "Shard"
) -> dict[str, Any]:
    from dominosweep.pipeline.sweeps.estimate import estimate

    manifest = sweep.manifest
    cores, script = _cores_and_script(sweep, placement)
    cost = estimate(sweep)
    missing = run.inventory.missing() if run else range(manifest.parts)
    left = sum(part in shard for part in missing)
    seconds = None
    if cores is not None:
        seconds = _START_SECONDS + cost.core_seconds / manifest.parts * -(-left // cores)
    free = sweep.store.free_bytes()
    return {
        "path": sweep.store.shown,
        "job": manifest.job,
        "params": manifest.params,
        "keep": manifest.keep.text,
        "items": str(manifest.items),
        "items_sampled": str(cost.items_sampled),
        "parts": manifest.parts,
        "parts_left": left,
        "core_hours": cost.core_seconds / 3600,
        "disk_bytes": round(cost.disk_bytes),
        "free_bytes": free,
        "fits": free is None or cost.disk_bytes * left / manifest.parts <= free,
        "cores": cores,
        "seconds": seconds,
        "batch_script": script,
    }


def _cores_and_script(sweep: "Sweep", placement: "Placement") -> tuple[int | None, str | None]:
    from dominosweep.pipeline.execution.clusters.batch_script import batch_script
    from dominosweep.pipeline.execution.clusters.profile import read_profile

    if placement.is_local:
        return placement.local_workers, None
    profile = read_profile(placement.profile) if placement.profile else None
    if profile is None or not profile.is_batch:
        return None, None
    script = batch_script(profile, threads=sweep.job.threads)
    return (profile.workers or 1) * profile.options["cores"], script


def _describe(plan: dict[str, Any]) -> None:
    from dominosweep.pipeline.wording import counted, duration, grouped, scaled

    left = f" ({plan['parts_left']:,} to do)" if plan["parts_left"] != plan["parts"] else ""
    hours, disk = plan["core_hours"], scaled(plan["disk_bytes"], "B")
    if plan["free_bytes"] is not None:
        disk += f" of {scaled(plan['free_bytes'], 'B')} free"
    lines = [
        ("items", grouped(int(plan["items"]))),
        ("parts", f"{plan['parts']:,}{left}"),
        ("core-hours", f"{Decimal(f'{hours:.2g}'):,f}"),
        ("disk", disk + ("" if plan["fits"] else ": IT WILL NOT FIT")),
    ]
    if plan["seconds"] is not None:
        lines.append(("time", f"{duration(plan['seconds'])} on {counted(plan['cores'], 'core')}"))
    print(f"{plan['path']}: estimated here from {counted(int(plan['items_sampled']), 'item')}")
    print_columns(lines)
    if plan["batch_script"]:
        print(f"\nEach batch job runs:\n\n{plan['batch_script']}")
