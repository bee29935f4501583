from dominosweep.jobs.dobble.sweeps.decks import DECKS
from dominosweep.pipeline.data.columns import to_rows
from dominosweep.pipeline.data.keep import NO_ROWS
from dominosweep.pipeline.sweeps.compute import Computation


def test_shift_works_exactly_at_the_primes():
    params = DECKS.params(max_order=32)
    computation = Computation(DECKS, params, NO_ROWS)
    rows = [row for batch in computation.rows(0, 31, DECKS.columns) for row in to_rows(batch)]
    shift = {row["order"]: row["bad_pairs"] for row in rows if row["construction"] == "shift"}
    assert [shift[order] for order in (4, 6, 7, 8, 9, 10)] == [32, 324, 0, 768, 729, 2500]
    assert [q for q in shift if not shift[q]] == [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31]
    assert DECKS.figures(params, to_rows(computation.write(0, 31, None).groups)) == {
        "valid_decks": 29,
        "invalid_decks": 20,
        "pairs_checked": sum(row["cards"] * (row["cards"] - 1) // 2 for row in rows),
        "valid_shift_decks": 11,
        "shift_exceptions": 0,
        "invalid_field_decks": 0,
        "impossible_orders": 6,
        "open_orders": 7,
    }
    assert DECKS.show(params, rows[4]).splitlines()[1:3] == [
        "The shift construction gives 32 bad pairs.",
        " 1  5  9 13 17",
    ]
