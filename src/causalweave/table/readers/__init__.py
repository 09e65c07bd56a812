"""A reader for each file format. `formats` chooses among them, and `files` makes a frame of any source."""
