"""Tables that are not held in memory: large files and Dask frames. Start at `load.load_any_size`."""
