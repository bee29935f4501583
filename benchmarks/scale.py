"""Many parts, more workers, and how good `plan` is."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.measure import PROGRAM, environment, measure, print_row

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


@contextlib.contextmanager
def _started(*command: object) -> Iterator[psutil.Popen]:
    quiet = subprocess.DEVNULL
    process = psutil.Popen(list(map(str, command)), env=environment(), stdout=quiet, stderr=quiet)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def many_parts(scratch: Path, parts: int) -> None:
    """A run on a separate scheduler and worker, watched at each tenth of the way."""
    run, file, dask = scratch / "many", scratch / "scheduler.json", Path(PROGRAM).with_name("dask")
    sweep = [Path(__file__).with_name("many_parts.py"), f"parts={parts}", "--out", run]
    print_row(f"{parts:,} parts, `plan`", f"{measure('plan', *sweep).seconds:.1f} s")
    with (
        _started(dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file) as scheduler,
        _started(
            dask, "worker", *LOOPBACK, "--scheduler-file", file, "--nthreads", 2, "--no-nanny"
        ),
        _started(PROGRAM, "run", *sweep, "--scheduler", file) as client,
    ):
        watched = {"client": client, "scheduler": scheduler}
        marks = [parts * tenth // 10 for tenth in range(1, 10)]
        samples = []
        for mark in marks:
            while not (run / f"tally/part-{mark:06}.parquet").exists():
                if client.poll() is not None:
                    raise SystemExit("The run ended early.")
                time.sleep(0.05)
            samples.append({k: (v.memory_info().rss, _cpu_seconds(v)) for k, v in watched.items()})
        if client.wait():
            raise SystemExit("The run failed.")
    costs = {}
    for name in watched:
        memory = ", ".join(f"{samples[index][name][0] / 1e6:.0f}" for index in (0, 4, 8))
        print_row(f"{name} memory at 10%, 50%, 90%", f"{memory} MB")
        costs[name] = (samples[-1][name][1] - samples[0][name][1]) / (marks[-1] - marks[0])
        print_row(f"{name} CPU time", f"{costs[name] * 1000:.2f} ms a part")
    print_row("parts that one scheduler can hand out", f"{1 / max(costs.values()):,.0f} a second")
    print_row("`status`", f"{measure('status', run).seconds:.1f} s")
    print_row("`summary`", f"{measure('summary', run).seconds:.1f} s")
    for part in range(0, parts, parts // 10):
        (run / f"tally/part-{part:06}.parquet").unlink()
    (run / "_tally.parquet").unlink(missing_ok=True)  # An unfinished run would not have it.
    started = time.perf_counter()
    with _started(PROGRAM, "run", *sweep) as client:
        while client.poll() is None and not (run / "tally/part-000000.parquet").exists():
            time.sleep(0.02)
        first = time.perf_counter() - started
        client.wait()
    print_row("resume, to the first new part", f"{first:.1f} s")
    print_row("resume, to the end, merging all tallies", f"{time.perf_counter() - started:.1f} s")
    if measure("summary", run, "--json").json["figures"]["sum_item"] != str(sum(range(parts))):
        raise SystemExit("The resumed run has the wrong sum.")


def two_workers(scratch: Path) -> None:
    """The same sweep, whole command, on one worker and on two: the middle one of three pairs."""
    sweep = ["run", "boards", "rows=13", "cols=3", "--keep", "false", "--out", scratch / "run"]
    pairs = [[measure(*sweep, "--fresh", "--workers", n).seconds for n in (1, 2)] for _ in range(3)]
    least, middle, greatest = sorted(one / two for one, two in pairs)
    result = f"{middle:.2f} times (range {least:.2f} to {greatest:.2f})"
    print_row("two workers against one, 13x3", result)


def plans(scratch: Path) -> None:
    """What `plan` says, as a multiple of what the run then takes."""
    for rows, cols, keep in [(5, 5, "true"), (8, 4, "connected and tilings = 1"), (6, 6, "false")]:
        run = scratch / f"{rows}x{cols}"
        sweep = ["boards", f"rows={rows}", f"cols={cols}", "--keep", keep, "--out", run, "--json"]
        plan, seconds = measure("plan", *sweep).json, measure("run", *sweep).seconds
        size = sum(file.stat().st_size for file in run.rglob("*.parquet"))
        ratios = f"time {plan['seconds'] / seconds:.2f}, disk {plan['disk_bytes'] / size:.2f}"
        print_row(f"`plan` over actual, {rows}x{cols}, keep `{keep}`", ratios)
    plan = measure("plan", "boards", "rows=7", "cols=7", "--keep", "false", "--json").json
    each = plan["core_hours"] * 3600 / plan["parts"]
    cost = f"{plan['core_hours']:,.0f} core-hours, {plan['parts']:,} parts of {each:.0f} s"
    print_row("`plan` for 7x7, keep `false`", cost)


def main(scratch: Path) -> None:
    """Print the rows of the table."""
    measure("run", "boards", "rows=1", "cols=1", "--results", scratch)  # Compiles.
    many_parts(scratch, 50_000)
    two_workers(scratch)
    plans(scratch)
