import csv
import io
import json
import shutil

import pytest

from dominosweep.pipeline.files.formats import json_text, write_csv, write_table

WIDE, POWER = sum(2**64 - 1 - n for n in range(80)), sum(7**n for n in range(80))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(wide) AS a, sum(power) AS b, max(power) AS c FROM sample",
        "SELECT sum(sum_wide) a, sum(sum_power) b, max(greatest_power) c FROM sample_tally",
    ],
)
def test_integers_are_exact_in_every_format(stocked, sql):
    expected = [WIDE, POWER, 7**79]
    assert stocked.query(sql) == [dict(zip("abc", expected, strict=True))]
    assert stocked.run("query", sql).stdout.split()[-3:] == list(map(str, expected))
    stocked.run("query", sql, "--output", "answer.csv")
    assert (stocked / "answer.csv").read_text() == "a,b,c\n{},{},{}\n".format(*expected)


def test_figures_are_exact(stocked):
    figures = stocked.json("summary", "sample")["figures"]
    assert (figures["sum_wide"], figures["sum_power"]) == (str(WIDE), str(POWER))


def test_integers_are_exact_within_lists_and_products(stocked):
    sql = "FROM sample SELECT [max(power)] a, (FROM sample_tally SELECT sum(sum_wide * 3)) b"
    assert stocked.query(sql) == [{"a": [7**79], "b": WIDE * 3}]
    assert json_text(10**5000) == "1" + "0" * 5000


def test_runs_join_and_a_long_answer_is_whole(stocked):
    sql = "WITH s AS (FROM Sample) SELECT mask, word FROM boards_4x4 LEFT JOIN s ON n = mask"
    answer = stocked.query(sql)
    assert len(answer) == 65536
    assert {"mask": 3, "word": "w3"} in answer
    assert len(stocked.run("query", sql).stdout.splitlines()) == 65536 + 2


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT tilins FROM boards_4x4", "The columns of boards_4x4 are mask, cells,"),
        ("SELECT * FROM boards_4x5", "Did you mean 'boards_4x4'?"),
        ("SELEC 1", "syntax error"),
        ("SELECT count(*) FROM boards_4x4 WHERE cells >", "The columns of boards_4x4 are mask,"),
        ("", "one SQL statement"),
        ("COPY (SELECT 1) TO 'x.csv'", "one SQL statement that reads"),
    ],
)
def test_bad_sql_is_refused_and_spares_the_output_file(stocked, sql, message):
    (stocked / "kept.csv").write_text("an earlier answer")
    assert message in stocked.refused("query", sql, "--output", "kept.csv")


def test_a_table_name_with_two_meanings_is_refused(stocked):
    shutil.copytree(stocked / "results/boards_4x4", stocked / "results/sample_tally")
    assert "could come from" in stocked.refused("query", "FROM sample_tally")


def test_tables_can_be_listed_and_described(stocked):
    assert {"name": "sample_tally"} in stocked.query("SHOW TABLES")
    assert stocked.query("DESCRIBE boards_4x4")[0]["column_name"] == "mask"


def test_text_stays_text_in_csv_and_on_a_terminal():
    out = io.StringIO()
    write_csv(["=name", "n"], [["=1+1", -5], ["@x", None], ["-7", 1.5], ['a,"b"\n', True]], out)
    assert list(csv.reader(io.StringIO(out.getvalue()))) == [
        ["'=name", "n"],
        ["'=1+1", "-5"],
        ["'@x", ""],
        ["-7", "1.5"],
        ['a,"b"\n', "true"],
    ]
    out = io.StringIO()
    write_table(["text"], [["\x1b[2J"]], out)
    assert out.getvalue().splitlines()[-1] == r"\x1b[2J"
    assert json.loads(json_text({"=": ['"', float("nan")]})) == {"=": ['"', None]}


def test_a_query_that_would_round_a_bignum_is_refused(stocked):
    for sql in (
        "SELECT count(*) FROM sample WHERE power % 2 = 1",
        "SELECT sum_power * 2 FROM sample_tally",
    ):
        assert "would round a bignum" in stocked.refused("query", sql)
    exact = "SELECT power::HUGEINT % 10 AS digit FROM sample WHERE n = 40"
    assert stocked.query(exact) == [{"digit": 7**40 % 10}]


def test_runs_that_differ_only_in_case_are_not_confused(stocked):
    if not (stocked / "results/SAMPLE").exists():
        shutil.copytree(stocked / "results/boards_4x4", stocked / "results/SAMPLE")
        assert "could come from" in stocked.refused("query", "FROM sample")
