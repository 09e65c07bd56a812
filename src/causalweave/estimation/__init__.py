"""Models fitted to rows on a known graph: total effects, structural models, latent equations and predictors."""
