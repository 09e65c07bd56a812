"""Statistics of a table that is held in memory. Only these allow missing values."""
