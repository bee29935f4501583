"""The polyomino runs that take minutes: python -m benchmarks.polyominoes_long"""

import tempfile
from pathlib import Path

from benchmarks.polyominoes import print_run, with_cpu

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with_cpu("polyominoes cells=4 --keep false", Path(folder))  # These two compile the kernels.
        with_cpu("polyomino_census cells=4", Path(folder))
        print_run("polyomino_census cells=26", Path(folder))
        print_run("polyominoes cells=20 --keep false", Path(folder))
        print_run("polyomino_census cells=30", Path(folder))
