"""Values in memory: columns, tallies, parameters and SQL conditions."""
