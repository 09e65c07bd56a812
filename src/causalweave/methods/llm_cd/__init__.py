"""LLM-CD (Du et al., KDD 2025): PC with a language model at each of its steps."""
