"""Getting a sweep's parts computed, on a Dask cluster of any kind."""
