import shutil

import pytest

from tests.harness import tables, wait_until

RUN = ("run", "sample", "--out")


def test_shards_may_start_together_overlap_and_change_their_number(shell, sample_tables):
    shards = ["0/4", "0/2", "1/4"]
    for process in [shell.start(*RUN, "sample", "--shard", each) for each in shards]:
        shell.finish(process)
    assert set(shell.parts_started()) == {0, 1, 2, 4, 5, 6}
    shell.clear_log()
    summary = shell.json(*RUN, "sample", "--shard", "0/3")
    assert (summary["complete"], summary["parts_done"], summary["figures"]) == (False, 7, {})
    assert shell.json(*RUN, "sample", "--shard", "1/3")["figures"]["rows"] == "80"
    assert shell.parts_started() == [3, 6, 6, 7]  # Each shard computes part 6 as a spot check.
    assert tables(shell / "results/sample") == sample_tables


@pytest.mark.parametrize("words", [["4/4"], ["1"], ["0/0"], ["0/2", "--fresh"]])
def test_a_bad_shard_is_refused(shell, words):
    assert "--shard" in shell.refused(*RUN, "sample", "--shard", *words)


def copy_with(shell, name, parts):
    folder = shutil.copytree(shell / "results/sample", shell / name)
    for part in set(range(8)) - set(parts):
        for kind in ("rows", "tally"):
            (folder / f"{kind}/part-{part:06}.parquet").unlink()
    return folder


def test_merge_joins_overlapping_copies_and_passes_over_damage(stocked, sample_tables):
    (copy_with(stocked, "a", range(5)) / "rows/part-000004.parquet").write_bytes(b"")
    copy_with(stocked, "b", range(3, 7))
    copy_with(stocked, "c", [7])
    assert stocked.json("merge", "a", "b", "--out", "joined")["parts_done"] == 7
    assert stocked.json("merge", "c", "--out", "joined")["figures"]["rows"] == "80"
    assert tables(stocked / "results/joined") == sample_tables
    assert stocked.json("verify", "joined")["ok"]


def test_merge_refuses_conflicts_other_runs_and_other_code(stocked):
    message = stocked.refused("merge", "sample", "boards_4x4", "--out", "joined")
    assert "job is boards there, not sample" in message
    job = stocked.site / "sample_job.py"
    job.write_text(job.read_text().replace('f"w{n}"', 'f"w{n}" if n != 25 else "wrong"'))
    stocked.run(*RUN, "edited", "--shard", "0/2")
    message = stocked.refused("merge", "sample", "edited", "--out", "joined", status=1)
    assert "Part 2 of results/sample conflicts with that of results/edited" in message
    copy_with(stocked, "odd", [0, 1, 3, 5, 7])
    assert "different job code" in stocked.refused("merge", "odd", "edited", "--out", "joined")
    assert stocked.json("merge", "odd", "edited", "--out", "joined", "--allow-code-change")[
        "complete"
    ]


def test_merge_puts_no_parts_of_other_code_into_a_run_that_has_only_begun(stocked):
    stocked.edit_job()
    stocked.steer("hold-0")
    stocked.start(*RUN, "begun", "--shard", "0/8")
    wait_until(stocked.log)
    assert "different job code" in stocked.run("merge", "sample", "--out", "begun", status=2).stderr
