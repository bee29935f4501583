import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominosweep.jobs.common.cli.hand_file import read_hand, read_hands
from dominosweep.jobs.common.tiles import notation
from dominosweep.jobs.common.tiles.hands import format_hand, parse_hand, parse_hands
from dominosweep.pipeline.errors import BadInput

HAND = [(4, 0), (0, 6), (6, 6)]


@pytest.mark.parametrize(
    "text",
    [
        "[4|0] [0|6] [6|6]",
        "[4|0][0|6][ 6 | 6 ]",
        "4-0, 0-6, 6-6.",
        "4 - 0; 0\u20136\n6\u22126\n\n",
        "4|0 0:6 6/6",
        "(4, 0), (0, 6), (6, 6)",
        "[(4, 0), (0, 6),\n (6, 6)]",
        "{4,0} {0,6} {6,6}",
        "40 06 66",
        "3\n4 0\n0 6\n6 6",
        "3\n40 06 66",
        "3\n[4|0] [0|6] [6|6]",
        "['4-0', '0-6', '6-6']",
        "40\n06\n66",
        "[[4, 0], [0, 6.0], [6, \u201c6\u201d]]",
        '["4-0", "0-6", "6-6"]',
        '{"tiles": [[4, 0], [0, 6], [6, 6]]}',
        "4 0\n0\u00a06\n6\t6",
        "4,0 0,6 6,6",
        "4 0, 0 6, 6 6",
        '\ufeff"left","right",\r\n"4","0",\r\n,,\r\n"0","6",\r\n"6","6",',
        "sep=;\nSide A;Side B\n4;0\n0;6\n6.0;6",
        "Tiles from the old box\n\na,b\n4,0\n0,6\n6,6",
        '"4-0","(0, 6)","6-6",,',
        "Shop list,\nSaved 2031-04-05,\n\nleft,right\n4,0\n0,6\n6,6",
        "```csv\n\uff14\uff0c0\n0,6\n6,6\n```",
        "Old box\n4-0 0-6 6-6",
        "tile\n4-0\n0-6\n6-6",
        "# Dealt 1-2 minutes ago\nNorth: 4-0 0-6 6-6",
        "\U0001f04d\U0001f037\ufe0e \U0001f093",
    ],
)
def test_every_notation_gives_the_same_hand(text):
    assert parse_hand(text) == HAND


@pytest.mark.parametrize(
    ("text", "hand"),
    [
        ("12 23", [(1, 2), (2, 3)]),
        ("10 12\n12 3", [(10, 12), (12, 3)]),
        ("left,right\n10,12\n12,11", [(10, 12), (12, 11)]),
        ("-1--2 -2-3 [3|-1] (3 -4)", [(-1, -2), (-2, 3), (3, -1), (3, -4)]),
        ("1 -2\n-2 3", [(1, -2), (-2, 3)]),
        ("#-# #-s", [("#", "#"), ("#", "s")]),
        ("a,b\nb,c", [("a", "b"), ("b", "c")]),
        ("left,right\ncat,dog", [("cat", "dog")]),
        ("left,right\nright,up", [("left", "right"), ("right", "up")]),
        ("cafe\u0301-b' caf\u00e9-b''", [("caf\u00e9", "b'"), ("caf\u00e9", "b''")]),
        ("Menu list\nleft,right\nice cream,tea", [("ice cream", "tea")]),
        ("x\u00b2-x2", [("x\u00b2", "x2")]),
        ("a b", [("a", "b")]),
        ("[1, 2]", [(1, 2)]),
        ("[]", []),
    ],
)
def test_values_are_any_integers_or_words(text, hand):
    assert parse_hand(text) == hand


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("5-6 6-0 3", "line 1: '3' is not a tile"),
        ("1,2\n\n2,3,4", "line 3: '2,3,4' is not"),
        ("1-2-3-4", "'1-2-3-4' is not"),
        ("1 2 3 4", "'1 2 3 4' is not"),
        ("12 23 345", "'345' is not"),
        ("1.5 2.5", "is not a tile"),
        ("cat\ncat-dog", "'cat' is not"),
        ("[[1, 2], [2, 3]", "is not a tile"),
        ("[[1, 2], [2]]", "[2] is not a tile"),
        ("[[1, true]]", "true is not a value"),
        ("1-2 \x1b[2J", r"'\x1b[2J'"),
        ("\U0001f030", "is not a tile"),
        (" \n", "no tiles"),
        ("10 12\n12 11", "as 1-0 1-2 1-2 1-1, or as 10-12 12-11"),
        ("10,12", "as 1-0 1-2, or as 10-12"),
        ("cat,dog\n1,2", "as a heading, or as cat-dog"),
        ("Menu list\ncake,tea", "as a heading, or as Menu-list"),
        ("Double-6\n0-0 0-1", "as a heading, or as [Double|6]"),
        ("Tiles: 2\n0-0\n0-1", "as a heading, or as [Tiles|2]"),
        ("left,right\n", "as a heading, or as left-right"),
        ("left,right\n1,2\n2,NaN", "a number that is missing"),
        ("[(1, 2), (2, None)]", "null is not a value"),
        ("1-2 2-NaN", "a number that is missing"),
        ("1-2 2-?", "'?' is an unknown tile"),
        ("4\n1 2\n2 3", "4 tiles were announced and 2 found"),
        ("10" + "\n12" * 10, "or as a count and 1-2"),
        ("1 2\n2 3\nTotal 2", "as a footer, or as [Total|2]"),
        ("Tiles 28\n1 2\n2 3", "as a heading, or as [Tiles|28]"),
        ('{"turn": 1, "tiles": [[1, 2]]}', "not a list of tiles"),
        ("0-1,02-Jan", "turned into a date"),
        pytest.param("1-" + "9" * 5000, "limit of 1,000 digits", id="long"),
        pytest.param(f"[[1, {'9' * 1001}]]", "limit of 1,000 digits", id="long in JSON"),
        pytest.param("[" * 100_000, "is not a tile", id="deep"),
    ],
)
def test_what_is_unclear_is_refused(text, words):
    with pytest.raises(BadInput, match=re.escape(words)):
        parse_hand(text)


def test_too_many_tiles_are_refused(monkeypatch):
    monkeypatch.setattr(notation, "MAX_TILES", 2)
    with pytest.raises(BadInput, match="limit of 2 tiles"):
        parse_hand("1-2 2-3 3-4")


WORDS = st.text(min_size=1, max_size=4) | st.sampled_from(["#", "Jan", "left", "a-b", "[", "b'"])
VALUES = st.integers() | WORDS.filter(
    lambda word: not re.fullmatch(rf"{notation.NUMBER}|\?+", word)
)


@settings(max_examples=80)
@given(st.lists(st.lists(st.tuples(VALUES, VALUES), max_size=3), min_size=1, max_size=3))
def test_formatted_hands_read_back_exactly(hands):
    lines = list(map(format_hand, hands))
    assert all(line.isprintable() for line in lines)
    assert list(map(parse_hand, lines)) == hands
    assert parse_hands("\n".join(lines)) == hands


def test_a_game_has_one_hand_to_a_line_or_is_json():
    hands = [[(1, 2), (2, 3)], [(3, 3), (0, 1)]]
    for text in (
        "# A game\n1-2 2-3\n\n[3|3] [0|1]\n",
        "12 23\n33 01",
        "Player 1: 1-2 2-3\nPlayer 2: 3-3, 0-1",
        "[[1, 2], [2, 3]]\n[[3, 3], [0, 1]]",
        json.dumps(hands, indent=1),
        '["1-2 2-3", "3-3 0-1"]',
        "['1-2 2-3', '3-3 0-1']",
        str(hands),
        "[(1, 2), (2, 3)], [(3, 3), (0, 1)]",
        '[["1-2", "2-3"], ["3-3", "0-1"]]',
    ):
        assert parse_hands(text) == hands
    assert parse_hands("[[1, 2], [2, 3]]") == hands[:1]
    with pytest.raises(BadInput, match="line 3: '7' is not a tile"):
        parse_hands("1-2\n\n2-3 7")


@pytest.mark.parametrize("heading", ["Player 1", "Ann,Bo", "Players: 2", "Game-1"])
@pytest.mark.parametrize("hands", ["1-2 2-3\n3-3", "12 23 34\n33"])
def test_a_heading_in_a_game_is_not_taken_for_a_player(heading, hands):
    with pytest.raises(BadInput, match=f"line 1: '{heading}' can be read two ways"):
        parse_hands(f"{heading}\n{hands}")


def test_a_bare_pair_is_a_hand_only_among_others_like_it():
    assert parse_hands("1 2\n2 3") == [[(1, 2)], [(2, 3)]]
    with pytest.raises(BadInput, match="as a heading, or as 2-1"):
        parse_hands("2 1\n1-2\n2-3")
    with pytest.raises(BadInput, match="line 2: the text can be read two ways"):
        parse_hands("1-2\n10,12")


def test_files_are_read_in_any_encoding_and_named_in_errors(tmp_path):
    file = tmp_path / "hand.txt"
    file.write_bytes("4-0\r\n0-6 6-6".encode("utf-16"))
    assert read_hand(file) == HAND
    assert read_hands(file) == [HAND[:1], HAND[1:]]
    file.write_text("4-0 6")
    with pytest.raises(BadInput, match=r"hand\.txt: line 1: '6'"):
        read_hand(file)


def test_a_named_form_settles_a_doubt_and_errors_name_it_as_python_does():
    assert parse_hand("10,12", form="pairs") == [(10, 12)]
    assert parse_hand("10,12", form="digits") == [(1, 0), (1, 2)]
    assert parse_hand("cat,dog\n1,2", form="pairs") == [("cat", "dog"), (1, 2)]
    with pytest.raises(BadInput, match='Choose with form="digits" or form="pairs"'):
        parse_hand("10,12")
    with pytest.raises(BadInput, match="Did you mean 'pairs'"):
        parse_hand("10,12", form="pair")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=9))
def test_a_hand_reads_back_from_each_form(hand):
    for form, text in [
        ("json", json.dumps(hand)),
        ("json", str(hand)),
        ("tiles", "".join(f"[{a}|{b}]" for a, b in hand)),
        ("digits", " ".join(f"{a}{b}" for a, b in hand)),
        ("pairs", "\n".join(f"{a},{b}" for a, b in hand)),
        ("counted", "\n".join([str(len(hand)), *(f"{a} {b}" for a, b in hand)])),
    ]:
        assert parse_hand(text) == parse_hand(text, form) == hand


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Board: 4-4\nAnn: 4-1\nBo: 1-2", "line 1: 'Board' is the chain, not a hand.*--ends"),
        ("Board:\nAnn: 4-1\nBo: 1-2", "line 1: 'Board' is the chain"),
        ("Ann: 4-1\nBo: 1-2\nDraw pile: 0-3", "line 3: 'Draw pile' is undealt tiles"),
        ("Ann: 4-1\nAnn: 1-2", "line 2: 'Ann' has a hand already"),
        ("4-1\n[?|?] 1-2", r"line 2: '\?' is an unknown tile.*game advise"),
        ('[[[4, 1]], [["?", "?"]]]', "unknown tile"),
        ("1-2 2-3; 3-3 0-1", "as one hand, .* or as 2 hands"),
        ('"1-2 2-3","3-3 0-1"', "as one hand, .* or as 2 hands"),
        ("[[12, 23], [33, 10]]", "as one hand, or as hands whose tiles are two digits"),
    ],
)
def test_what_is_not_a_players_open_hand_is_refused(text, words):
    with pytest.raises(BadInput, match=words):
        parse_hands(text)


def test_a_named_form_says_how_many_players_a_line_holds():
    assert parse_hands("1-2 2-3; 3-3", form="row") == [[(1, 2), (2, 3)], [(3, 3)]]
    assert parse_hands("1-2 2-3; 3-3", form="lines") == [[(1, 2), (2, 3), (3, 3)]]
    assert len(parse_hands("Bank: 1-2\nBo: 2-3", form="lines")) == 2
