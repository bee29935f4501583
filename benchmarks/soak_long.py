"""A thousand seeded faults. Run it with: python -m benchmarks.soak_long [FAULTS [SEED]]

It starts Slurm and an S3 server on loopback, as the tests do. After a failure its folder is kept.
"""

import contextlib
import importlib
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import environment, hardware, print_row


def main(faults: int = 1000, seed: int = 0) -> None:
    """Print the faults of each kind. Any run that differs from a clean one raises."""
    # Processes will be forked, so no library may start threads as it loads.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}
    # The tests' code has no type annotations.
    harness, services, soak = (
        importlib.import_module(f"tests.{name}") for name in ("harness", "services", "soak.soak")
    )
    folder, started = Path(tempfile.mkdtemp(prefix="soak-")).resolve(), time.monotonic()
    with contextlib.ExitStack() as stack:
        for service in (services.s3, services.slurm):
            shell = harness.Shell(folder / service.__name__)
            os.environ |= stack.enter_context(contextlib.contextmanager(service)(shell))
        caused, runs = soak.soak(folder, environment(), faults, seed=seed)
    shutil.rmtree(folder)
    print(hardware())
    for kind, count in sorted(caused.items()):
        print_row(kind, f"{count:,}")
    print_row("faults in all", f"{caused.total():,} in {(time.monotonic() - started) / 60:.0f} min")
    kinds = ", ".join(f"{name}: {count}" for name, count in sorted(runs.items()))
    print_row("runs, each byte-equal to a clean one, with no process left", kinds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
