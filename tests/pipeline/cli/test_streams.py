import os

import dominosweep
from tests.harness import BIN


def test_a_run_finishes_with_every_standard_stream_closed(shell):
    command = '"$0" run sample limit=20 --out done <&- >&- 2>&-'
    shell.finish(shell.spawn("sh", "-c", command, BIN / "dominosweep"))
    assert len(dominosweep.open_run(shell / "results/done").rows.to_arrow(["n"])) == 20


def test_a_run_with_a_long_keep_finishes_when_nobody_reads_its_notes(shell):
    reader, writer = os.pipe()
    os.close(reader)
    keep = " + ".join(["n"] * 500) + " = 1500"
    process = shell.start("run", "sample", "limit=4", "--keep", keep, stderr=writer)
    os.close(writer)
    assert "1 row stored" in shell.finish(process).stdout
