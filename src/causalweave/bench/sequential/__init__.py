"""Accuracy batch by batch: the simulator, the baselines of the NLPSCM paper, and the runs of a study."""
