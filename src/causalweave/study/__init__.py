"""A study on disk: a folder that takes one batch after another."""
