"""Statistics of a table too large for memory, from passes over its chunks."""
