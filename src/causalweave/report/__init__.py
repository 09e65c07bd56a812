"""A result as a page and as pictures."""
