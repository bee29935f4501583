"""Running the real command in a folder of the test's own."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from tests.forking.launch import Forked, python_for

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent


def wait_until(condition, seconds=60):
    """Ask less and less often, since asking may take a core from what is awaited."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "gave up waiting"
        time.sleep(min(0.02 + waited / 20, 0.25))
    return result


def tables(run):
    """Every Parquet file of a run, by name."""
    files = sorted([*Path(run).glob("rows/*"), *Path(run).glob("tally/*")])
    assert files
    return {str(file.relative_to(run)): pq.read_table(file) for file in files}


def snapshot(folder, pattern="*"):
    return {file: file.read_bytes() for file in Path(folder).rglob(pattern) if file.is_file()}


def listening(process):
    """The addresses on which a process or its descendants accept connections."""
    family = [process, *process.children(recursive=True)]
    return {c.laddr.ip for each in family for c in each.net_connections() if c.status == "LISTEN"}


class Shell:
    """A working folder, with the sample job installed.

    `spawn` always starts a new process. The other methods fork one that has the libraries loaded,
    unless NO_FORKS is set, or their options or environment could tell the difference.
    """

    def __init__(self, root):
        self.folder, self.control, self.site = root / "work", root / "control", root / "site"
        info = self.site / "sample_job-1.0.dist-info"
        for folder in (self.folder, self.control, info):
            folder.mkdir(parents=True)
        shutil.copy(ROOT / "tests/sample_job.py", self.site)
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sample-job\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(
            "[dominosweep.jobs]\nsample = sample_job:SAMPLE\n"
            "sample_processes = sample_job:IN_PROCESSES\n"
        )
        self.env = os.environ | {"PYTHONPATH": str(self.site), "SAMPLE_CONTROL": str(self.control)}
        self._started = []

    def __truediv__(self, name):
        return self.folder / name

    def spawn(self, *command, env=None, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        process = psutil.Popen(
            list(map(str, command)), env=self.env | (env or {}), text=True, **defaults | options
        )
        self._started.append(process)
        return process

    def fork(self, *words, env=None, **options):
        """A running `python FILE ...`, to watch or to signal."""
        python = self._python_for(env, options)
        if python == sys.executable:
            return self.spawn(python, *words, env=env, **options)
        link = self.control / f".pid-{len(self._started)}"
        client = self.spawn(python, *words, env=(env or {}) | {"FORKED_PID_LINK": link}, **options)
        wait_until(link.is_symlink)
        with contextlib.suppress(psutil.NoSuchProcess):  # It may have finished already.
            self._started[-1] = Forked(int(link.readlink().name), client)
        return self._started[-1]

    def _python_for(self, env, options):
        silenced = {name for name, value in options.items() if value == subprocess.DEVNULL}
        if options.keys() - {"cwd"} - silenced:
            return sys.executable
        return python_for(self.env | (env or {}))

    def start(self, *words, **options):
        return self.fork(BIN / "dominosweep", *words, **options)

    def finish(self, process, status=0, stdin=None):
        out, err = process.communicate(stdin, timeout=600)
        assert process.returncode == status, f"{out}\n{err}"
        return subprocess.CompletedProcess(process.args, status, out, err)

    def python(self, *words, status=0, stdin=None, env=None, **options):
        """The result of `python FILE ...` or `python -c CODE ...`."""
        python = self._python_for(env, options)
        process = self.spawn(python, *words, stdin=subprocess.PIPE, env=env, **options)
        return self.finish(process, status, stdin)

    def run(self, *words, **options):
        return self.python(BIN / "dominosweep", *words, **options)

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def query(self, sql, *words):
        return json.loads(self.run("query", sql, "--format", "json", *words).stdout)

    def refused(self, *words, status=2, **options):
        """The message of a command that fails in at most two lines, and changes no file."""
        before = snapshot(self.folder), set(self.folder.rglob("*"))
        result = self.run(*words, status=status, **options)
        assert result.stdout == ""
        assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
        assert (snapshot(self.folder), set(self.folder.rglob("*"))) == before
        return result.stderr

    def steer(self, name):
        (self.control / name).touch()
        return self.control / name

    def log(self):
        """The (part, process id) of each part that has started."""
        file = self.control / "log"
        lines = file.read_text().splitlines() if file.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def parts_started(self):
        return sorted(part for part, _ in self.log())

    def clear_log(self):
        (self.control / "log").unlink(missing_ok=True)

    def wait_for_parts(self, run, count):
        wait_until(lambda: len(list((self / run).glob("tally/part-*"))) >= count)

    def edit_job(self):
        with (self.site / "sample_job.py").open("a") as file:
            file.write("EDITED = True\n")

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return self / name

    def close(self):
        for process in self._started:
            if process.poll() is None:
                kill_family(process)
            process.communicate()


def kill_family(process):
    """Any of them may have ended already."""
    children = []
    with contextlib.suppress(psutil.NoSuchProcess):
        children = process.children(recursive=True)
    for each in [process, *children]:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
