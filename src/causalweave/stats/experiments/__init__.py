"""Scores and tests for a table whose rows come from several experimental conditions."""
