"""A small language model run in this process."""
