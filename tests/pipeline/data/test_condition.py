import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dominosweep.pipeline.contract import Column
from dominosweep.pipeline.data.columns import Rows, conform
from dominosweep.pipeline.data.condition import Condition
from dominosweep.pipeline.errors import BadInput

COLUMNS = [Column("n", "int32"), Column("big", "bignum"), Column("odd", "bool")]
ROWS = conform(
    {"n": [0, 1, 2], "big": [9, 10**40, 10**40 + 1], "odd": [False, True, False]}, COLUMNS, COLUMNS
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ODD or n = 2 -- a comment", [1, 2]),
        ("big > 10", [1, 2]),
        (f"big = {10**40 + 1}", [2]),
        ("nullif(n, 0) < 2", [1]),
        (f"n < {10**41} and big > -{10**41} and n / 2 < {10**41}", [0, 1, 2]),
        ("1 < 2", [0, 1, 2]),
        ("len(list_filter([1, 2], lambda x: x > n)) = 1", [1]),
    ],
)
def test_a_condition_picks_the_rows_that_sql_would(text, expected):
    assert Condition(text, COLUMNS).pick(Rows(ROWS, COLUMNS, COLUMNS)).tolist() == expected


EDGES = [-(2**63), -129, -1, 0, 1, 127, 128, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1, 2**64]
TYPES = {"a": "int8", "b": "int64", "c": "uint64", "p": "bool", "q": "bool"}
NUMBER = st.sampled_from(["a", "B", "c", "c", *map(str, EDGES), "0.5", "a % 2"])
SIMPLE = st.one_of(
    st.sampled_from(["p", "q", "p = q", "true"]),
    st.tuples(NUMBER, st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), NUMBER).map(" ".join),
    st.builds("{} between {} and {}".format, NUMBER, NUMBER, NUMBER),
    st.builds("{} not in ({}, {})".format, NUMBER, NUMBER, NUMBER | st.just("null")),
)
JOINS = st.sampled_from(["{} and {}", "({} or {})", "not ({} and {})"])


@settings(max_examples=40)
@given(st.recursive(SIMPLE, lambda some: st.builds(str.format, JOINS, some, some), max_leaves=4))
def test_the_fast_path_picks_the_rows_that_duckdb_does(text):
    rng, columns = np.random.default_rng(0), [Column(*each) for each in TYPES.items()]
    rows = {name: rng.random(400) < 0.5 for name in "pq"}
    for name in "abc":
        limits = np.iinfo(TYPES[name])
        values = [each for each in EDGES if limits.min <= each <= limits.max]
        rows[name] = rng.choice(np.array(values, TYPES[name]), 400)
    condition = Condition(text, columns)
    expected = np.flatnonzero(condition.matches(rows))
    assert condition.pick(Rows(rows, columns, columns)).tolist() == expected.tolist()


def test_a_column_is_computed_only_for_the_rows_that_earlier_tests_leave():
    asked = []

    def n(picked):
        asked.append(np.arange(3)[picked].tolist())
        return ROWS["n"][picked]

    rows = Rows(ROWS | {"n": n, "big": pytest.fail}, COLUMNS, COLUMNS)
    assert Condition("n / 2 = 1 and not odd and n % 3 > 1", COLUMNS).pick(rows).tolist() == [2]
    assert asked == [[0, 2], [2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("od", "no column 'od'. Did you mean 'odd'"),
        ("n >", "syntax error"),
        ("", "syntax error"),
        ("n", "not true or false"),
        ("random() < 0.5", "other rows on another run"),
        ("n < year(current_date)", "other rows on another run"),
        ("n < epoch(now())", "other rows on another run"),
        ("n = max(n)", "aggregate"),
        ("row_number() over () < 3", "single row"),
        ("n in (select 1)", "single row"),
        ("odd limit 1", "more than a condition"),
        ("odd; select 1", "more than a condition"),
        ("odd) or (true", "syntax error"),
    ],
)
def test_a_bad_condition_is_refused_with_the_columns(text, message):
    with pytest.raises(BadInput, match=f"{message}.*The columns are n, big, odd"):
        Condition(text, COLUMNS)


def test_a_column_named_by_a_reserved_word_gets_a_hint():
    columns = [Column("order", "int32")]
    with pytest.raises(BadInput, match='write "order"'):
        Condition("order > 1", columns)
    assert Condition('"order" > 1', columns).columns == columns


@pytest.mark.parametrize(
    "text",
    [
        "big % 2 = 1",
        "big * 2 > 0",
        "big // 1 = 9",
        "abs(big) = 9",
        f"big * 2 > -{10**41}",
        f"n * {10**41} > 0",
    ],
)
def test_a_condition_that_would_round_a_bignum_is_refused(text):
    with pytest.raises(BadInput, match=r"would round a bignum.*HUGEINT"):
        Condition(text, COLUMNS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" or ".join(f"n = {value}" for value in range(2, 2002)), [2]),
        (" and ".join(f"n <> {value}" for value in range(2, 502)), [0, 1]),
        (" + ".join(["n"] * 500) + " = 500", [1]),
        ("not (" * 400 + "odd" + ")" * 400, [1]),
    ],
    ids=["or", "and", "sum", "nested"],
)
def test_a_long_or_deep_condition_works(text, expected):
    assert Condition(text, COLUMNS).pick(Rows(ROWS, COLUMNS, COLUMNS)).tolist() == expected


def test_a_condition_too_deep_for_duckdb_gets_a_short_message():
    with pytest.raises(BadInput, match="depth limit of 1000") as refusal:
        Condition(" + ".join(["n"] * 5000) + " = 0", COLUMNS)
    assert len(str(refusal.value)) < 400
