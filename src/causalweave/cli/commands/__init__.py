"""One family of commands a file. A command parses its flags, calls the library and hands the outcome to a view.

A command imports what it needs when it runs, so that `--help` loads no numerical library.
"""
