"""What a report draws for the jobs on lines of dominoes."""

from dominosweep.pipeline.contract import Plot

LAYOUTS = (
    Plot(
        title="Completions by prefix",
        query="SELECT prefix, completions FROM run ORDER BY 1",
        x_label="prefix, in lexicographic order",
        y_label="canonical layouts that begin with it",
        kind="bar",
    ),
    Plot(
        title="Completions by the prefix's open end, the 20 largest at most",
        query="""
            SELECT open_end, sum_completions AS completions FROM run_tally
            WHERE open_end <> '' ORDER BY 2 DESC, 1 LIMIT 20""",
        x_label="open end",
        y_label="canonical layouts",
        kind="bar",
    ),
)

CIRCUITS = (
    Plot(
        title="Terms added up, for each prime",
        query="SELECT prime::VARCHAR AS prime, sum_terms AS terms FROM run_tally ORDER BY 1 DESC",
        x_label="prime",
        y_label="terms",
        kind="bar",
    ),
)
