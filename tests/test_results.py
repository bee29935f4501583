"""The tables of record are what the code gives today, as far as that is quick to find out."""

import csv
import runpy
from fractions import Fraction

import pytest

import dominosweep
from tests.harness import ROOT

RECORD = runpy.run_path(ROOT / "results/record.py")


def table(name):
    return list(csv.DictReader((ROOT / f"results/{name}.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("name", "limit"),
    [("precision", 2), ("colour_test", 2), ("unique_tilings", 2), ("layouts", 0), ("decks", 12)],
)
def test_a_table_begins_with_the_rows_that_its_command_makes(tmp_path, name, limit):
    made = RECORD["write"](name, tmp_path, limit).read_text()
    assert (ROOT / f"results/{name}.csv").read_text().startswith(made)


def test_the_tables_agree_with_each_other_and_with_a_separate_census():
    both, colour = table("precision"), table("colour_test")
    assert (len(both), len(colour)) == (36, 55)
    for row, other in zip(both, colour, strict=False):
        assert row["tileable"] == other["tileable"]
        share = Fraction(int(row["tileable"]), int(row["components_balanced"]))
        assert float(row["component_test_precision"]) == float(share)
    [seven] = [row for row in both if row["rows"] == row["cols"] == "7"]
    assert (seven["tileable"], seven["components_balanced"]) == ("1800600894667", "3112080750595")


def test_the_deals_add_up():
    strict = [row for row in table("deals") if row["rules"] == "strict"]
    assert (strict[0]["deals"], strict[0]["classes"]) == ("40116600", "11034")
    assert int(strict[0]["wins"]) == sum(int(row["wins"]) for row in strict[1:])


def test_the_flips_table_begins_with_what_its_job_finds(tmp_path):
    job = str(ROOT / "results/flips.py")
    made = dominosweep.sequence(job, {"rows,cols": "2..4"}, keep=False, results=tmp_path)
    recorded = [list(map(int, row.values())) for row in table("flips")]
    assert made.to_numpy().tolist() == recorded[:3]
    assert all(boards == joined for _, _, boards, joined, *_ in recorded)
