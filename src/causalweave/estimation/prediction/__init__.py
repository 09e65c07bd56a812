"""Prediction of a target from its parents in the graph, and its scores on held-out rows."""
