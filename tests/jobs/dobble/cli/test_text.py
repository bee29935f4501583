import json
import unicodedata

import pytest

from dominosweep import BadInput, check_deck, read_deck
from dominosweep.jobs.dobble.cli import deck_text, verdict, word_text

WORDS = [["café", "top hat"], ["top hat", "jack-o'-lantern"], ["jack-o'-lantern", "café"]]
CYCLIC = [[str((first + step) % 7 + 1) for step in (0, 1, 3)] for first in range(7)]


def lines(cards, separator=",", form="{card}"):
    rows = (form.format(n=n, card=separator.join(card)) for n, card in enumerate(cards, 1))
    return "\n".join(rows)


@pytest.mark.parametrize("cards", [WORDS, CYCLIC], ids=["words", "numbers"])
@pytest.mark.parametrize(
    ("above", "separator", "form"),
    [
        ("", ",", "{card}"),
        ("\n\n", " ; ", "  {card} \n"),
        ("", "\t", "{card}\t\t"),
        ("sep=;\n", ";", "{card};;\n;;;"),
        ("", '","', '"{card}",""'),
        ("", "\u201d,\u00a0\u201c", "\u201c{card}\u201d"),
        ("", '" "', '"{card}"'),
        ("My deck,,\n\nSymbol 1,Symbol 2\n", ",", "{card}"),
        ("# 7 cards, 3 symbols\n", ",", "{card}"),
        ("Deck of order 2\n", ", ", "Card {n}: {card}"),
        ("", ", ", "{n}. {card}"),
        ("", ", ", "- {card}"),
        ("", '", "', '["{card}"],'),
        ("```csv\n", ",", "{card}"),
    ],
)
def test_a_deck_reads_the_same_however_it_is_typed(cards, above, separator, form):
    assert deck_text.parse(above + lines(cards, separator, form)).cards == cards


@pytest.mark.parametrize(
    ("text", "cards"),
    [
        (lines(CYCLIC, "  "), CYCLIC),
        ("Our deck\n" + lines(CYCLIC, " "), CYCLIC),
        (lines(CYCLIC[:4], " ") + "\n" + lines(CYCLIC[4:], ";"), CYCLIC),
        ("card,a,b,c\n" + lines(CYCLIC, form="{n},{card}"), CYCLIC),
        (",0,1,2\n" + lines(CYCLIC, form="{n},{card}"), CYCLIC),
        (",0,1\n" + lines(WORDS, form="{n},{card}"), WORDS),
        (lines(WORDS, form="{n},{card}"), WORDS),
        ("0,1\n" + lines(WORDS), WORDS),
        ("\n".join(map(str, CYCLIC)), CYCLIC),
        (json.dumps([list(map(int, card)) for card in CYCLIC], indent=1), CYCLIC),
        (f"// ours\n{json.dumps({'cards': WORDS})}", WORDS),
        (unicodedata.normalize("NFD", lines(WORDS)).replace("'", "\u2019", 1), WORDS),
        ("1:15 2:30\n2:30 3:45\n3:45 1:15", [["1:15", "2:30"], ["2:30", "3:45"], ["3:45", "1:15"]]),
        ("# a\nb #\na b", [["#", "a"], ["b", "#"], ["a", "b"]]),
        ("# a\n# b\na b", [["#", "a"], ["#", "b"], ["a", "b"]]),
        ("# order 2\n# 7 3\n# 1 2 4\n" + lines(CYCLIC, " "), CYCLIC),
        (str(WORDS), WORDS),
        (f"[\n{lines(CYCLIC, form='({card}),')}\n]", CYCLIC),
        (json.dumps([[*card, " "] for card in WORDS]), WORDS),
        ("(a) (b)\n(b) (A)\n(A) (a)", [["(a)", "(b)"], ["(b)", "(A)"], ["(A)", "(a)"]]),
    ],
)
def test_other_layouts(text, cards):
    assert deck_text.parse(text).cards == cards


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows(tmp_path, encoding, caplog):
    text = f"Our deck\n{lines(WORDS, ';')}\n".replace("\n", "\r\n")
    (tmp_path / "deck.csv").write_bytes(text.encode(encoding))
    assert read_deck(tmp_path / "deck.csv") == WORDS
    assert "Line 1 is read as a heading" in caplog.text


@pytest.mark.parametrize(
    ("first", "cards"),
    [
        ("x,y", WORDS),
        ("x,y,z", WORDS),
        ("café", WORDS),
        ("8,9,10", CYCLIC),
        ("l,2,4", CYCLIC[1:]),
        ("1,2", CYCLIC),
        ("5", CYCLIC),
    ],
)
def test_a_faulty_first_card_is_not_taken_for_a_heading(first, cards):
    assert not check_deck(deck_text.parse(f"{first}\n{lines(cards)}").cards).valid


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("left,right\n" + lines(WORDS), "If line 1 is a heading"),
        (lines(WORDS).replace("top", "Top", 1), "'Top hat' and 'top hat'"),
        (lines(CYCLIC, form="{n},{card}"), "first column"),
        (lines(CYCLIC, "|"), "read as one symbol"),
        (lines(zip(*CYCLIC, strict=True)), "transpose"),
    ],
)
def test_what_is_not_guessed_gets_a_hint(text, hint):
    reading = deck_text.parse(text)
    assert hint in " ".join(verdict.likely_causes(check_deck(reading.cards), reading))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n"a,c\n', "line 2 opens a quote"),
        ("[[1, 2],\n[1, 3]", "line 2 is not valid JSON"),
        ("[[1, null], [1, 2]]", "list of numbers or words"),
        ("[" * 100_000, "JSON"),
        ("1 2\n" * 70_010, "limit is 70,000"),
        ("1 " * 30_000, "limit of 1,000"),
    ],
    ids=range(6),
)
def test_unreadable_decks_are_refused(text, message):
    with pytest.raises(BadInput, match=message):
        deck_text.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "café\ntop hat\nowl",
        "Words\n\ncafé,,\n top  hat ,,\nowl,,\n",
        "café, top hat, owl",
        "café;top hat\nowl;",
        'café "top hat" owl',
        "1. café\n2. top hat\n3. owl",
        "id,word\n1,café\n2,top hat\n3,owl",
        "# ours\ncafe\u0301\ntop hat\nCafé\nowl",
    ],
)
def test_a_word_list_reads_the_same_however_it_is_typed(text):
    assert word_text.parse(text)[0] == ["café", "top hat", "owl"]


@pytest.mark.parametrize(("word", "message"), [("x" * 61, "limit is 60"), ("\x1b[2J", "control")])
def test_what_is_no_word_is_refused(word, message):
    with pytest.raises(BadInput, match=f"line 2.*{message}"):
        word_text.parse(f"owl\n{word}\n")
