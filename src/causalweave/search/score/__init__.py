"""Score-based search: the best DAGs by a search over causal orders, and their posterior by MCMC."""
