"""The search for good graphs and the sampling of their posterior. It never sees a model."""
