"""The sections of docs/benchmarks.md, and what they share. A section's `blocks(setting)` gives its tables by name."""
