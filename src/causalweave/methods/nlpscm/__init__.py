"""NLPSCM (Verma et al., 2026): FCI on each batch, under knowledge promoted from the sampled answers of a model."""
