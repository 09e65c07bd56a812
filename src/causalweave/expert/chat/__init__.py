"""A chat model behind an HTTP endpoint."""
