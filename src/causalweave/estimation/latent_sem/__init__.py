"""Linear structural equations with latent confounders, fitted by EM as in NLPSCM's Alg. 2."""
