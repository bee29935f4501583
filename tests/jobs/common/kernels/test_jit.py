import shutil
import sys

from tests.harness import ROOT

IMPORT = "from dominosweep.jobs.common.kernels.jit import kernel\n"
CALLER = IMPORT + "from dominosweep.jobs.callee import value\ncall = kernel(lambda: value())\n"
CALLEE = IMPORT + "value = kernel(lambda: {})\n"


def call(shell, value):
    package = shell / "dominosweep/jobs"
    shutil.copytree(ROOT / "jobs/common", package / "common", dirs_exist_ok=True)
    shutil.copytree(ROOT / "pipeline", package.parent / "pipeline", dirs_exist_ok=True)
    (package.parent / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(value))
    program = "from dominosweep.jobs.caller import call; print(call())"
    result = shell.finish(shell.spawn(sys.executable, "-B", "-c", program))
    return int(result.stdout), result.stderr


def test_kernels_compile_once_with_a_notice_and_again_when_a_callee_is_edited(shell):
    shell.env["NUMBA_CACHE_DIR"] = str(shell / "cache")
    value, notes = call(shell, 1)
    assert (value, notes.count("Compiling kernels")) == (1, 1)
    assert call(shell, 1) == (1, "")
    assert call(shell, 2)[0] == 2
