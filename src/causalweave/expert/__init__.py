"""Questions, and the models, files and simulations that answer them."""
