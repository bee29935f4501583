"""What a report draws for the polyomino jobs."""

from dominosweep.pipeline.contract import Plot

LISTING = (
    Plot(
        title="Polyominoes that pass each test",
        query="""
            SELECT test, polyominoes FROM (
                SELECT sum(count) AS "all",
                    coalesce(sum(count) FILTER (colour_balanced), 0) AS "colour test",
                    coalesce(sum(count) FILTER (tileable), 0) AS "tileable",
                    coalesce(sum(count) FILTER (uniquely_tileable), 0) AS "one tiling"
                FROM run_tally
            ) UNPIVOT (polyominoes FOR test IN ("all", "colour test", "tileable", "one tiling"))""",
        x_label="test",
        y_label="polyominoes",
        kind="bar",
    ),
    Plot(
        title="Tileable polyominoes, by their number of tilings",
        query="SELECT tilings, sum(count) AS polyominoes FROM run_tally WHERE tileable "
        "GROUP BY 1 ORDER BY 1",
        x_label="tilings",
        y_label="polyominoes",
        kind="points",
        log_y=True,
    ),
)

CENSUS = (
    Plot(
        title="Free polyominoes that pass each test, by size",
        query="""
            SELECT cells, sum(sum_eighths::HUGEINT // 8) FILTER (test = 'tileable') AS tileable,
                sum(sum_eighths::HUGEINT // 8) FILTER (test = 'unique') AS "one tiling"
            FROM run_tally GROUP BY 1 ORDER BY 1""",
        x_label="cells",
        y_label="polyominoes",
        log_y=True,
    ),
    Plot(
        title="Growth of the fixed polyominoes that pass, over two cells",
        query="""
            SELECT cells, max(growth) FILTER (test = 'tileable') AS tileable,
                max(growth) FILTER (test = 'unique') AS "one tiling"
            FROM (
                SELECT cells, test, sum_fixed::HUGEINT
                    / lag(sum_fixed::HUGEINT) OVER (PARTITION BY test ORDER BY cells) AS growth
                FROM run_tally
            ) WHERE cells > 2 GROUP BY 1 ORDER BY 1""",
        x_label="cells",
        y_label="factor",
    ),
)
