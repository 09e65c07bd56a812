"""The total effect of one variable on another, estimated by adjustment."""
