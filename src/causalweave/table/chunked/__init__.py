"""Tables that are not held in memory: large files, and Dask frames."""
