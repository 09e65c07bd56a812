"""The default method: infer the graph and the expert's error rates together."""
