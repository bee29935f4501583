"""What a report draws for the `decks` job."""

from dominosweep.pipeline.contract import Plot


def _by_construction(value: str) -> str:
    return f"""
        SELECT "order", max({value}) FILTER (construction = 'shift') AS shift,
            max({value}) FILTER (construction = 'field') AS field
        FROM run_tally GROUP BY 1 ORDER BY 1"""


DECKS = (
    Plot(
        title="Bad pairs by order, as a share of all pairs",
        query=_by_construction("sum_bad_pairs / sum_pairs"),
        x_label="order",
        y_label="bad pairs of cards",
        kind="points",
        percent=True,
    ),
    Plot(
        title="Bad pairs of the shift construction, where it fails",
        query="""
            SELECT "order", sum_bad_pairs AS "bad pairs" FROM run_tally
            WHERE construction = 'shift' AND NOT valid ORDER BY 1""",
        x_label="order",
        y_label="bad pairs of cards",
        kind="points",
        log_y=True,
    ),
)
