"""Runs on a real Slurm."""

import os
import shutil
import signal
import time

import pytest

from dominosweep.pipeline.execution.clusters import batch_jobs
from dominosweep.pipeline.execution.clusters.connection import connect
from dominosweep.pipeline.execution.placement import Placement
from tests.harness import BIN, tables, wait_until
from tests.services import slurm_jobs, slurm_says

RUN = ("run", "sample", "--out", "sample", "--cluster", "cluster.toml")
SLURM = """
cluster = "slurm"
[options]
cores = 2
memory = "2GB"
walltime = "00:10:00"
interface = "lo"
log_directory = "logs"
"""
TLS = 'security = true\nshared_temp_directory = "keys"'


@pytest.fixture
def on_slurm(shell, slurm):
    shell.env |= slurm
    shell.write("cluster.toml", SLURM)
    yield shell
    slurm_says(slurm, "scancel", "--me")
    wait_until(lambda: not slurm_jobs(slurm))


def test_a_cancelled_slurm_job_is_replaced(on_slurm, slurm, sample_tables):
    shell = on_slurm
    shell.write("cluster.toml", SLURM + TLS)
    shell.write("jobs.py", "raise SystemExit('this is not our jobs package')")
    hold = shell.steer("hold-3")
    process = shell.start(*RUN)
    shell.wait_for_parts("results/sample", 7)
    [job] = slurm_jobs(slurm)
    slurm_says(slurm, "scancel", job)
    wait_until(lambda: shell.parts_started().count(3) == 2)
    hold.unlink()
    assert "Replacing 1 batch job" in shell.finish(process).stderr
    assert tables(shell / "results/sample") == sample_tables
    wait_until(lambda: not slurm_jobs(slurm))
    assert all("Start worker at" in log.read_text() for log in (shell / "logs").glob("*.err"))
    assert len(list((shell / "logs").glob("*.err"))) == 2
    assert list((shell / "keys").iterdir()) == []


def test_a_replacement_waits_in_the_queue_for_as_long_as_it_takes(on_slurm, slurm, monkeypatch):
    monkeypatch.setattr(batch_jobs, "RESTART_SECONDS", 0.2)
    monkeypatch.setattr(batch_jobs, "FIRST_PAUSE_SECONDS", 0.1)
    profile = on_slurm.write("cluster.toml", SLURM + 'job_extra_directives = ["--hold"]')
    monkeypatch.chdir(on_slurm.folder)
    monkeypatch.setenv("SLURM_CONF", slurm["SLURM_CONF"])
    # With these, squeue and scancel overlook a pending job.
    monkeypatch.setenv("SQUEUE_STATES", "RUNNING")
    monkeypatch.setenv("SCANCEL_STATE", "RUNNING")

    def jobs():
        cluster.supervise()
        return slurm_jobs(slurm)

    with connect(Placement(profile=profile), threads=True, workers=1) as cluster:
        [first] = jobs()
        slurm_says(slurm, "scontrol", "release", first)
        wait_until(cluster.client.nthreads)
        assert jobs() == [first]
        slurm_says(slurm, "scancel", first)
        [second] = wait_until(lambda: set(jobs()) - {first})
        for _ in range(10):
            time.sleep(0.1)
            assert set(jobs()) - {first} == {second}
    wait_until(lambda: not slurm_jobs(slurm))


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_submission_leaves_no_job_and_no_key(on_slurm, slurm, number):
    shell = on_slurm
    options = 'job_extra_directives = ["--hold"]\n' + TLS
    shell.write("cluster.toml", "workers = 3" + SLURM + options)
    slow = f"""
        #!/bin/sh
        answer=$({shutil.which("sbatch")} "$@")
        if [ -e first ]; then touch second; while [ -e second ]; do sleep 0.05; done; fi
        touch first
        echo "$answer"
    """
    shell.write("bin/sbatch", slow).chmod(0o755)
    path = {"PATH": f"{shell / 'bin'}:{os.environ['PATH']}"}
    process = shell.start(*RUN, env=path, start_new_session=True)
    wait_until((shell / "second").exists)
    assert len(slurm_jobs(slurm)) == 2
    assert list((shell / "keys").iterdir())
    os.killpg(process.pid, number)
    (shell / "second").unlink()
    shell.finish(process, status=-9 if number == signal.SIGKILL else 130)
    assert slurm_jobs(slurm) == []
    assert list((shell / "keys").iterdir()) == []


def test_a_python_job_gets_a_process_for_each_core_and_sigterm_cancels_it(on_slurm, slurm):
    shell = on_slurm
    for part in range(8):
        shell.steer(f"hold-{part}")
    process = shell.start("run", "sample_processes", "--cluster", "cluster.toml")
    wait_until(lambda: len({pid for _, pid in shell.log()}) == 2)
    process.send_signal(signal.SIGTERM)
    shell.finish(process, status=130)
    wait_until(lambda: not slurm_jobs(slurm))


def test_slurms_refusal_is_passed_on(on_slurm):
    on_slurm.write("cluster.toml", SLURM + 'security = false\nqueue = "nonesuch"')
    assert "invalid partition" in on_slurm.run(*RUN, status=1).stderr
    assert not (on_slurm / "results").exists()


def test_jobs_that_never_start_a_worker_end_the_run(on_slurm):
    on_slurm.write("cluster.toml", SLURM + 'job_script_prologue = ["exit 1"]')
    assert "ended before any worker connected" in on_slurm.run(*RUN, status=1).stderr


def test_a_slurm_job_array_fills_one_run(on_slurm, sample_tables):
    shard = f"{BIN / 'dominosweep'} run sample --out sample --shard $SLURM_ARRAY_TASK_ID/3"
    on_slurm.spawn("sbatch", "--array=0-2", "--mem=1G", "--wrap", shard).wait()
    on_slurm.wait_for_parts("results/sample", 8)
    wait_until(lambda: not slurm_jobs(on_slurm.env))
    assert tables(on_slurm / "results/sample") == sample_tables
