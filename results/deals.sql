-- The first player's wins, in all and by the number of doubles in their hand.
SELECT
    rules,
    coalesce(doubles::VARCHAR, 'any') AS doubles,
    sum(count) AS classes,
    sum(sum_weight) AS deals,
    coalesce(sum(sum_weight) FILTER (outcome = 1), 0) AS wins
FROM "deals_double_6_2x14_*_keep_false_tally" AS tally
GROUP BY rules, ROLLUP (tally.doubles)
ORDER BY rules DESC, tally.doubles NULLS FIRST
