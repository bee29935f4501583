"""Conditions with arithmetic pick the rows that DuckDB does, and fail where it fails."""

import random

import duckdb
import numpy as np
import pytest

from dominosweep.pipeline.contract import INTEGER_TYPES, Column
from dominosweep.pipeline.data import arithmetic, sql
from dominosweep.pipeline.data.arithmetic import Integers, Unsure
from dominosweep.pipeline.data.columns import Rows, conform
from dominosweep.pipeline.data.condition import Condition
from dominosweep.pipeline.errors import BadInput

TYPES = [kind for kind in INTEGER_TYPES if kind != "bignum"]
COLUMNS = [*(Column(f"x_{kind}", kind) for kind in TYPES), Column("flag", "bool")]


def edges(kind):
    limits = np.iinfo(kind)
    near = [limits.min, -7, -1, 0, 2, 7, limits.bits - 1, limits.max // 2, limits.max - 1]
    return sorted({v + step for v in near for step in (0, 1) if limits.min <= v})


@pytest.mark.parametrize(("name", "count"), arithmetic.OPERATIONS)
def test_an_operation_that_is_sure_gives_duckdbs_value(name, count):
    rng, sure, database = random.Random(name), 0, duckdb.connect()
    for kind in TYPES:
        form = (
            f"{name}({', '.join('ab'[:count])})"
            if name[0].isalpha() or count == 1
            else f"a {name} b"
        )
        pairs = [(a, b) for a in edges(kind) for b in edges(kind)]
        lists = f"unnest(?::{sql.TYPES[kind]}[])"
        query = f"SELECT try({form}), typeof({form}) FROM (SELECT {lists} a, {lists} b)"
        answers = database.execute(query, list(zip(*pairs, strict=True))).fetchall()
        singles = [[at] for at in range(len(pairs))]
        for places in singles + [rng.sample(range(len(pairs)), 2) for _ in range(100)]:
            operands = [
                Integers.of(np.array([pairs[at][i] for at in places], kind)) for i in (0, 1)
            ]
            if len(places) == 1 and rng.random() < 0.5:
                operands[1] = Integers.of(pairs[places[0]][1])
            try:
                result = arithmetic.apply(name, answers[0][1], *operands[:count])
            except Unsure:
                continue
            sure += 1
            assert result.values.tolist() == [answers[at][0] for at in places], (kind, operands)
            assert result.least <= result.values.min() <= result.values.max() <= result.greatest
    assert sure > 100


def expression(rng, depth):
    if not depth:
        literal = f"({rng.choice([-3, 1, 2, 7, 300, 2**40, 2**63])})"
        return rng.choice([literal, "flag::INT", *(column.name for column in COLUMNS[:-1])])
    forms = [f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "//", "%", "%", "&", ">>")]
    form = rng.choice([*forms, "abs({})", "({})::SMALLINT", "({} > {})::INT"])
    return form.format(expression(rng, depth - 1), expression(rng, rng.randrange(depth)))


def outcome(function):
    try:
        return function().tolist()
    except BadInput:
        return "error"


def test_a_condition_with_arithmetic_gives_duckdbs_rows_or_its_error():
    rng, outcomes = random.Random(0), []
    for _ in range(40):
        test = rng.choice(["{} < {}", "{} = {}", "{} between {} and 9", "{} not in (0, {})"])
        condition = Condition(test.format(expression(rng, 2), expression(rng, 1)), COLUMNS)
        for values in (lambda kind: range(1, 9), lambda kind: edges(kind)[1:-3], edges):
            batch = {f"x_{kind}": rng.choices(values(kind), k=6) for kind in TYPES}
            rows = conform(batch | {"flag": [True, False] * 3}, COLUMNS, COLUMNS)
            expected = outcome(lambda c=condition, r=rows: np.flatnonzero(c.matches(r)))
            got = outcome(lambda c=condition, r=rows: c.pick(Rows(r, COLUMNS, COLUMNS)))
            assert got == expected, (condition.text, batch)
            outcomes.append(got)
    assert 10 < outcomes.count("error") < 90


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x_uint64 % 7 = 0 and x_int32 <> 0", [0]),
        ("x_int32 % 2 = -1 and x_int32 // 2 = -3", [0]),
        ("(x_uint64 >> 3) & 1 = 1 or bit_count(x_uint64) * x_int32 between 1 and 9", [0, 2]),
        ("x_int32 <> 0 and 14 % x_int32 in (0, 5)", [0]),
    ],
)
def test_common_arithmetic_needs_no_duckdb(monkeypatch, text, expected):
    rows = {"x_uint64": np.array([2**64 - 2, 7, 3], "uint64"), "x_int32": np.int32([-7, 0, 4])}
    columns = [column for column in COLUMNS if column.name in rows]
    condition = Condition(text, columns)
    monkeypatch.setattr(condition, "matches", pytest.fail)
    assert condition.pick(Rows(rows, columns, columns)).tolist() == expected


def test_a_large_batch_is_right_throughout_and_fails_for_its_last_row():
    columns, values = [Column("n", "int32")], np.arange(150_000, dtype="int32")
    condition = Condition("n * 2 % 7 = 3", columns)
    picked = condition.pick(Rows({"n": values}, columns, columns))
    assert picked.tolist() == list(range(5, 150_000, 7))
    values[-1] = 2**30
    with pytest.raises(BadInput, match="Overflow"):
        condition.pick(Rows({"n": values}, columns, columns))
