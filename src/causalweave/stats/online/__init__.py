"""Statistics of a study, which each batch updates. No rows are kept from one batch to the next."""
