"""People's review of a graph, as in section 4.4 of the LLM-CD paper: a sheet out, scores in, knowledge out."""
