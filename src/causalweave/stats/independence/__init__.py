"""Tests of conditional independence. choice.py picks the one that suits a table."""
