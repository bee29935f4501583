"""Clusters from profiles, a real Slurm among them."""

import signal

import pytest

from dominosweep.pipeline.errors import BadInput
from dominosweep.pipeline.execution.batch_script import batch_script
from dominosweep.pipeline.execution.profile import read_profile
from tests.harness import BIN, ROOT, tables, wait_until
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


@pytest.fixture
def on_slurm(shell, slurm):
    shell.env |= slurm
    shell.write("cluster.toml", SLURM)
    yield shell
    slurm_says(slurm, "scancel", "--me")
    wait_until(lambda: not slurm_jobs(slurm))


def test_a_cancelled_slurm_job_is_replaced(on_slurm, slurm, sample_tables):
    shell = on_slurm
    shell.write("cluster.toml", SLURM + "security = true")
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
    on_slurm.write("cluster.toml", SLURM + 'queue = "nonesuch"')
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


def test_any_cluster_class_starts_by_name(shell, sample_tables):
    profile = """
        cluster = "distributed.LocalCluster"
        workers = 2
        [options]
        n_workers = 0
        processes = false
        host = "127.0.0.1"
        protocol = "tcp"
        dashboard_address = "127.0.0.1:0"
        worker_dashboard_address = "127.0.0.1:0"
    """
    shell.write("cluster.toml", profile)
    shell.run(*RUN)
    assert tables(shell / "results/sample") == sample_tables


@pytest.mark.parametrize(
    ("name", "mark"), [("slurm", "#SBATCH"), ("pbs", "#PBS"), ("sge", "#$"), ("lsf", "#BSUB")]
)
def test_shipped_batch_profiles_make_scripts(name, mark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = batch_script(read_profile(str(ROOT / f"configs/clusters/{name}.toml")), threads=True)
    assert all(text in script for text in (mark, "cluster-logs", "--nthreads 16", "--tls-key"))
    assert list(tmp_path.iterdir()) == []


def test_other_shipped_profiles_name_their_classes():
    names = [read_profile(str(ROOT / f"configs/clusters/{n}.toml")) for n in ("ssh", "kubernetes")]
    assert [each.class_name.split(".")[-1] for each in names] == ["SSHCluster", "KubeCluster"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('cluster = "slrum"', "Did you mean 'slurm'"),
        ('cluster = "os.system"', "is unknown"),
        ('cluster = "dask_nothing.BigCluster"', "install the package dask_nothing"),
        ('cluster = "slurm"', "needs cores and memory"),
        ("workers = 0" + SLURM, "workers must be"),
        (SLURM + "qeue = 'x'", "Did you mean 'queue'"),
        (SLURM + 'job_name = "a\\nrm x"', "cannot go in a batch script"),
        (SLURM + 'local_directory = "/tmp/$(id)"', "cannot go in a batch script"),
        (SLURM + 'job_script_prologue = "module load python"', "must be a list"),
        (SLURM.replace("2GB", "lots"), "lots"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_bad_profile_is_refused(tmp_path, text, message):
    (tmp_path / "cluster.toml").write_text(text)
    with pytest.raises(BadInput, match=message):
        batch_script(read_profile(str(tmp_path / "cluster.toml")), threads=True)
