"""Measures accuracy where the true graph is known.

`sources/` draws samples, `runs` lists what to compare, `runner` runs each on the samples, and `scores` averages.
"""
