import shutil

import pytest

import dominosweep
from dominosweep.pipeline.answers.verify import verify
from dominosweep.pipeline.runs.folder import read_record
from dominosweep.pipeline.runs.stored import BoundJob, open_named
from tests.harness import tables

ROWS, TALLY = "rows/part-000002.parquet", "tally/part-000002.parquet"


def flip(file, at=100):
    data = bytearray(file.read_bytes())
    data[at] ^= 4
    file.write_bytes(data)


def truncate(file):
    file.write_bytes(file.read_bytes()[:-9])


def copy_part(source, number, run):
    for kind in ("rows", "tally"):
        shutil.copy(
            source / f"{kind}/part-{number:06}.parquet", run / f"{kind}/part-000002.parquet"
        )


DAMAGE = {
    "rows bit": (lambda run: flip(run / ROWS), "does not match its checksum"),
    "tally bit": (lambda run: flip(run / TALLY), "truncated or altered"),
    "short rows": (lambda run: truncate(run / ROWS), "bytes, not"),
    "short tally": (lambda run: truncate(run / TALLY), "truncated or altered"),
    "no rows": (lambda run: (run / ROWS).unlink(), "is missing"),
    "no tally": (lambda run: (run / TALLY).unlink(), "is missing"),
    "other run": (lambda run: copy_part(run.with_name("boards_4x4"), 0, run), "another run"),
    "other part": (lambda run: copy_part(run, 5, run), "copy of part 5"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_found_never_answered_from_and_repaired(stocked, sample_tables, kind):
    harm, problem = DAMAGE[kind]
    harm(stocked / "results/sample")
    [damage] = stocked.json("verify", "sample", "--sample", 0, status=1)["damaged"]
    assert damage["part"] == 2
    assert problem in damage["problem"]
    stocked.refused("query", "SELECT sum(n) FROM sample", status=1)
    if kind != "rows bit":  # The summary does not read the rows.
        stocked.refused("summary", "sample", status=1)
    assert stocked.json("verify", "sample", "--repair", "--sample", 0)["repaired"] == [2]
    assert stocked.parts_started() == [2, 7]  # Part 7 is the spot check.
    assert tables(stocked / "results/sample") == sample_tables


def test_no_bit_of_a_tally_file_can_change_unnoticed(undisturbed):
    data = (undisturbed / "sample" / TALLY).read_bytes()
    assert read_record(data).part == 2
    for at in range(len(data)):
        assert read_record(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]) is None


def test_a_second_copy_of_a_part_is_found_and_set_aside(stocked, sample_tables):
    run = stocked / "results/sample"
    shutil.copy(run / ROWS, run / "rows/part-000002 (copy).parquet")
    assert "(copy).parquet is not a part" in stocked.run("verify", "sample", status=1).stdout
    stocked.run("verify", "sample", "--repair")
    assert tables(run) == sample_tables
    assert [file.read_bytes() for file in run.glob("_strays/*")] == [(run / ROWS).read_bytes()]


def test_a_whole_run_passes_against_its_reference(stocked):
    report = stocked.json("verify", "boards_4x4", "--seed", 1)
    assert report["ok"]
    assert report["parts_recomputed"] == 1
    assert int(report["items_against_reference"]) > 0


def test_rows_that_the_job_no_longer_computes_are_found(stocked):
    job = stocked.site / "sample_job.py"
    job.write_text(job.read_text().replace('f"w{n}"', 'f"w{n}" if n != 25 else "mended"'))
    before = tables(stocked / "results/sample")
    report = stocked.json("verify", "sample", "--sample", 8, "--repair", status=1)
    assert report["disagreements"] == [
        f"{ROWS} is not what the job computes now. Make the run again with --fresh."
    ]
    assert tables(stocked / "results/sample") == before
    (stocked / "results/sample" / ROWS).unlink()
    words = ("verify", "sample", "--sample", 0, "--repair")
    assert "--allow-code-change" in stocked.run(*words, status=2).stderr


def test_a_job_that_disagrees_with_its_reference_fails(shell):
    source = """
        import dominosweep

        def slowly(params, n):
            return [{"item": n, "square": sum(range(1, 2 * n, 2))}]

        @dominosweep.function_job(size=50, columns={"square": int}, reference=slowly, threads=True)
        def squares(n):
            return n * n + (n == 31)
    """
    shell.run("run", shell.write("squares.py", source), "--keep", "false", "--out", "squares")
    report = shell.run("verify", "squares", "--sample", 50, status=1).stdout
    assert "computes {'item': 31, 'square': 962}, but its reference method gives" in report


def test_an_item_too_large_for_the_reference_is_not_counted_as_checked(tmp_path, caplog):
    job = dominosweep.function_job(
        size=1, columns={"one": int}, name="ones", reference=lambda params, n: None, threads=True
    )(lambda n: 1)
    run = open_named(dominosweep.run(job, out=tmp_path).path, None, checksums=True)
    findings = verify(run, BoundJob.of(job, run.manifest), 1, 0)
    assert (findings.parts_recomputed, findings.items_against_reference) == (1, 0)
    assert "too large for the reference method" in caplog.text
