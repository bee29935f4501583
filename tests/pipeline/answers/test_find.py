CONDITION = "connected and colour_balanced and not tileable"


def test_the_smallest_counterexample_is_counted_and_drawn(stocked):
    found = stocked.json("find", "boards_4x4", CONDITION, "--limit", 1)
    assert (found["matches"], found["examined"], found["unexamined"]) == ("120", "65536", "0")
    assert [(row["cells"], row["mask"]) for row in found["rows"]] == [(6, "756")]
    text = stocked.run("find", "boards_4x4", CONDITION).stdout
    assert text.startswith("120 matches among all 65,536 rows.")
    assert "  . . O .\n  O O O O\n  . O . .\n  . . . .\n" in text


def test_no_match_says_among_how_many_and_what_keep_left_out(stocked):
    text = stocked.run("find", "boards_4x4", "tileable and not colour_balanced").stdout
    assert text == "No match among all 65,536 rows.\n"
    stocked.run("run", "boards", "rows=4", "cols=4", "--keep", "tileable", "--out", "some")
    assert stocked.run("find", "some", CONDITION).stdout == (
        "No match among the 5,700 rows stored.\n59,836 rows went unexamined: keep was 'tileable'.\n"
    )


def test_large_integers_are_ordered_as_numbers(stocked):
    found = stocked.json("find", "sample", "odd", "--order-by", "power desc", "--limit", 2)
    assert [row["power"] for row in found["rows"]] == [str(7**79), str(7**77)]


def test_bad_input_and_unfinished_runs_are_refused(stocked):
    assert "Did you mean 'odd'" in stocked.refused("find", "sample", "od")
    assert "Cannot order by" in stocked.refused("find", "sample", "odd", "--order-by", "n; --")
    (stocked / "results/sample/tally/part-000000.parquet").unlink()
    assert "unfinished" in stocked.refused("find", "sample", "n = 0", status=1)
    assert "7 of 8 parts" in stocked.run("find", "sample", "n = 0", "--partial").stdout
