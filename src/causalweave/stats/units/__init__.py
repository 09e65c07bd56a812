"""Statistics for rows that come in units, such as patients or firms. Each unit has a level of its own."""
