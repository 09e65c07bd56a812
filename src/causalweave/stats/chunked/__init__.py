"""Scores and tests from passes over the chunks of a table."""
