"""A reader for each file format. `files.read_frame` chooses among them and returns a pandas frame."""
