"""The published methods that a benchmark compares with: `one_table` lists some, and `in_batches` the rest."""
