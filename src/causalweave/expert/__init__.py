"""Questions about columns, and the experts that answer them: language models, recorded answers and simulations."""
