"""From a file or data frame to a `Table` of typed columns.

`readers/` gives a frame of cells, `numbers` makes written numbers plain, `cells` finds the missing values, `types`
infers each column's type and `load` runs those steps. `reading` records what they assumed. `chunked/` does the same for
data too large for memory. `conform` reads further rows as variables that are already known.
Every warning is worded in `notices`.
"""
