"""Structural causal models: a mechanism for each variable of a DAG, and the counterfactuals that follow."""
