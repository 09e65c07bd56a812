"""Endpoint-mark graphs, equivalence classes and the user's knowledge."""
