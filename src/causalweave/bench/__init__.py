"""Accuracy on networks whose true graph is known."""
