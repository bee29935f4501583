"""Starting the fork server, and deciding when a forked Python can stand in for a new one."""

import atexit
import contextlib
import functools
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

HERE = Path(__file__).parent

# Python or a library reads these variables as it starts, which is too early for a fork.
READ_AT_START = (
    *("PYTHON", "LANG", "LC_", "TZ", "HOME", "TMPDIR", "XDG_CONFIG"),
    *("DASK_", "DOMINOSWEEP_DASK", "FSSPEC_", "MPL", "MATPLOTLIB", "NUMBA_"),
)
session_environment = {}


def remember_environment():
    """Take the present environment as the one in which the server will start."""
    session_environment.update(os.environ)
    session_environment.pop("PYTHONPATH", None)


def python_for(env):
    """The quickest executable that acts as `python FILE` or `python -c CODE` would in `env`."""
    changed = {name for name, _ in env.items() ^ session_environment.items()} - {"PYTHONPATH"}
    path = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    if (
        os.environ.get("NO_FORKS")
        or any(name.startswith(READ_AT_START) for name in changed)
        or any(copy for folder in path for copy in Path(folder).glob("dominosweep*"))
    ):
        return sys.executable
    return _forking_python()


class Forked(psutil.Process):
    """A forked process, with the pipes and the exit status of the client that asked for it."""

    def __init__(self, pid, client):
        self.client = client
        super().__init__(pid)

    def __getattr__(self, name):
        return getattr(self.client, name)

    def send_signal(self, sig):
        """As with any child of ours, it is no error if the process has ended."""
        with contextlib.suppress(psutil.NoSuchProcess):
            super().send_signal(sig)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def wait(self, timeout=None):
        return self.client.wait(timeout)


@functools.cache
def _forking_python():
    folder = Path(tempfile.mkdtemp())  # Short, since it holds a socket.
    atexit.register(shutil.rmtree, folder)
    address, python = str(folder / "socket"), folder / "python"
    client = shlex.join([sys.executable, "-I", "-S", str(HERE / "client.py"), address])
    python.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    python.chmod(0o700)
    # A process that forks must have no other threads.
    one_thread = {"OPENBLAS_NUM_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}
    server = subprocess.Popen(
        [sys.executable, HERE / "server.py", address, python],
        env=session_environment | one_thread,
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert server.stdout.readline() == b"ready\n", server.communicate()[1].decode()
    atexit.register(server.stdin.close)
    return str(python)
