"""Starting or joining a Dask cluster, and leaving nothing of it behind."""
