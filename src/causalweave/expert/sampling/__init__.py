"""An expert as a source of fresh samples, which NLPSCM gathers into histograms."""
