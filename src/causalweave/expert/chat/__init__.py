"""A chat model behind an endpoint."""
