import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from dominosweep.jobs.tiling.kernels import board_tally, five_methods
from dominosweep.jobs.tiling.sweeps.boards import BOARDS
from dominosweep.pipeline.answers.claims import Checked
from dominosweep.pipeline.cli.main import app
from dominosweep.pipeline.contract import Claim
from dominosweep.pipeline.jobcode import registry


def reproduce(*words, status):
    """In this process, whose threads are the workers, so that a kernel can be broken."""
    result = CliRunner().invoke(app, ["reproduce", *words])
    assert result.exit_code == status, result.output
    return result.stdout


def test_a_broken_method_is_a_mismatch(monkeypatch):
    def off_by_one(masks, grid, neighbours, out):
        five_methods.METHODS["dynamic"](masks, grid, neighbours, out)
        out += masks == 51

    for name in ("permanent", "kasteleyn", "enumeration"):
        monkeypatch.setitem(five_methods.METHODS, name, off_by_one)
    lines = [" ".join(line.split()) for line in reproduce("crosscheck", status=1).splitlines()]
    assert "4x4: five methods disagree on 0 1 DIFFERS" in lines
    assert "4x4: precision of the matching test 100.0% 100.0% agrees" in lines
    assert lines[-1] == "NOT reproduced: 2 of 4 claims."


def test_a_broken_kernel_fails_though_a_good_run_is_stored(monkeypatch, undisturbed):
    monkeypatch.setenv("DOMINOSWEEP_RESULTS", str(undisturbed))
    assert json.loads(reproduce("boards", "--json", status=0))["reproduced"] is True
    right_tally = board_tally.board_tally

    def miscounts(*arguments):
        for groups in right_tally(*arguments):
            only_colour = groups["colour_balanced"] & ~groups["components_balanced"]
            groups["count"][only_colour & ~groups["connected"]] *= 2
            groups["sum_tilings"][groups["tilings"] == 2] //= 2  # Two tilings become one.
            yield groups

    monkeypatch.setattr(board_tally, "board_tally", miscounts)
    answer = json.loads(reproduce("boards", "--json", status=1))
    assert answer["reproduced"] is False
    verdicts = [claim["verdict"] for claim in answer["claims"]]
    assert verdicts == ["failed", "failed", "differs", "agrees"]


@pytest.mark.parametrize(("ours", "verdict"), [("7", "corrected"), ("6", "differs")])
def test_a_corrected_claim_holds_only_for_the_corrected_value(ours, verdict):
    claim = Claim("A count", "6", [{}], "count", corrected=("7", "It was rounded."))
    assert Checked("job", claim, ours).verdict == verdict


def test_a_claim_that_gives_no_value_fails_with_its_cause(monkeypatch):
    claim = Claim("A board", "1", [{"rows": 1, "cols": 2}], "tilings", row={"mask": 4})
    found = replace(claim, row={"mask": 3})
    job = replace(BOARDS, claims=[found, claim, replace(found, value=lambda row: 1 / 0)])
    monkeypatch.setattr(registry, "installed_job", lambda name: job)
    notes = []
    monkeypatch.setattr("dominosweep.pipeline.answers.claims.note", notes.append)
    answer = json.loads(reproduce("boards", "--json", status=1))
    assert [claim["ours"] for claim in answer["claims"]] == ["1", None, None]
    assert "has 0 rows with {'mask': 4}" in notes[0]
    assert "ZeroDivisionError" in notes[1]


def test_a_job_without_claims_is_refused(shell):
    assert "no published figure" in shell.refused("reproduce", "sample")
