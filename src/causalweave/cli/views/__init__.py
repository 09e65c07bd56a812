"""How the commands print their outcomes for a person to read."""
