"""weave, the default method: a posterior over graphs that weighs the data against the expert. Start at `method.py`."""
