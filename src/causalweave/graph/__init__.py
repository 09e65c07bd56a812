"""Graphs with endpoint marks, the user's knowledge, and the graph algorithms that need no data."""
