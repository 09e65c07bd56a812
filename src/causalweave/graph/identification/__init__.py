"""Whether a causal effect can be identified from a graph, and by adjusting for which variables."""
