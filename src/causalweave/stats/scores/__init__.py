"""Decomposable scores for the search over graphs. Each is one file, registered in choice.py."""
