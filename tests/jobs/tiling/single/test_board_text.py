import pytest

from dominosweep.jobs.tiling.single.board_text import parse
from dominosweep.pipeline.errors import BadInput

GRID = ["01110", "11011", "11100"]
CELLS = {(r, c) for r, row in enumerate(GRID) for c, mark in enumerate(row) if mark == "1"}


def typed(cell, hole, between="", end=""):
    marks = {"1": cell, "0": hole}
    return "\n".join(between.join(marks[mark] for mark in row) + end for row in GRID)


@pytest.mark.parametrize(
    "text",
    [
        typed(".", "#"),
        typed(".", "x").replace("x", "X", 1),
        typed("O", ".", " ", "  "),
        typed("1", "0", "   "),
        typed("1", "0", " ").replace("1 0", "1  0"),
        typed("1", "0", "\u00a0"),
        typed("#", " "),
        typed("\u25a0", " ", " "),
        typed("1", "0", ";", ";;"),
        typed("1", "0", ", "),
        typed("x", "", "\t"),
        typed('"1"', '"0"', ","),
        typed("TRUE", "FALSE", ","),
        typed("1.0", "0.0", " "),
        typed(".", "#", "", ",,"),
        "\n\nKitchen, 2nd floor\n\n3 5\n" + typed(".", "#") + "\n\n",
        "Floor plan;;;;\n3;5;;;\n;;;;\n" + typed("1", "0", ";") + "\n;;;;",
        "3x5\n" + typed("1", "0", " "),
        "    " + typed(".", "#").replace("\n", "\n    "),
        "01110\n11011\n111",
        typed("1.000e+00", "0.000e+00", " "),
        "Good floor\n" + typed("O", "."),
        "```\n" + typed(".", "#") + "\n```",
        '// plan\n["01110", "11011", "11100",]',
        str([[int(mark) for mark in row] for row in GRID]),
        str([[mark == "1" for mark in row] for row in GRID]),
        '["#...#", "..#..", "...##"]',
    ],
)
def test_every_way_of_typing_a_board_reads_the_same(text):
    assert parse(text).board.cells == CELLS


def test_the_reading_is_explained_and_can_be_overruled():
    assert parse("Hall\n" + typed(".", "#")).explanation == (
        "Read '.' as a cell, '#' as a hole, line 1 as a title: 3x5, with 10 cells."
    )
    assert parse(typed("#", "."), cells="#").board.cells == CELLS
    assert len(parse("ab.\n.ba", cells="AB").board.cells) == 4


def test_a_first_row_of_two_ones_is_not_a_size():
    assert len(parse("1 1\n1 1").board.cells) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("...\n.#.\n..!", "Line 3: the mark '!'"),
        (".!#.\n....", "Line 1: the mark '!'"),
        ("NaN;1;1;1\n1;0;1;1", "Line 1: 'nan' is not a single mark"),
        (".ab#..\n......", "Line 1: the mark 'a'"),
        ("4 5\n" + typed(".", "#"), "4 rows were announced and 3 found"),
        ("3 4\n" + typed(".", "#"), "4 columns were announced and 5 found"),
        (typed("a", "b"), "Say which is a cell"),
        (".#\n\n..", "Line 2 is blank"),
        ("# # #\n # # #", "separators or holes"),
        ("1,0\n1,yes", "Line 2: 'yes' is not a single mark"),
        ("[[1, 0],\n [1, 1]", "Line 2 is not valid JSON"),
        ("[[1], 2]", "a list of rows"),
        (" \n", "no marks"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(text, message):
    with pytest.raises(BadInput, match=message):
        parse(text)
