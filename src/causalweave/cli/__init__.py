"""The command line. `app.py` lists the commands, `commands/` parses and calls, and `views/` prints."""
