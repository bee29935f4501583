"""What a report draws for the jobs on games."""

from dominosweep.pipeline.contract import Plot


def _share(outcome: int) -> str:
    return f"coalesce(sum(sum_weight) FILTER (outcome = {outcome}), 0) / sum(sum_weight)"


DEALS = (
    Plot(
        title="Outcomes for the first player's side, by the doubles in their hand",
        query=f"""
            SELECT doubles, {_share(1)} AS wins, {_share(-1)} AS losses, {_share(0)} AS ties
            FROM run_tally GROUP BY 1 ORDER BY 1""",
        x_label="doubles in the first hand",
        y_label="share of those deals",
        kind="bar",
        percent=True,
    ),
    Plot(
        title="Deals by their value",
        query="SELECT value, sum(sum_weight) AS deals FROM run_tally GROUP BY 1 ORDER BY 1",
        x_label="value for the first player's side",
        y_label="deals",
        kind="bar",
    ),
)

REDUCTIONS = (
    Plot(
        title="Graphs whose answer is yes, found both ways",
        query="""
            SELECT edges, coalesce(sum(count) FILTER (direct), 0) / sum(count) AS directly,
                coalesce(sum(count) FILTER (dominoes), 0) / sum(count) AS "as dominoes"
            FROM run_tally GROUP BY 1 ORDER BY 1""",
        x_label="edges or arcs",
        y_label="share of those graphs",
        kind="bar",
        percent=True,
    ),
)
