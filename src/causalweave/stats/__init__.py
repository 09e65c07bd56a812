"""What the searches need from a table. protocols.py says what that is, and how the packages here fit together."""
