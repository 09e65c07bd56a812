"""Summaries of a table, the scores built on them, and their compiled kernels."""
