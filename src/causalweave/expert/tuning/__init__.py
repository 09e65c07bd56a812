"""Evidential fine-tuning of a local model (Du et al., 2025, section 3.3.2 and appendix B)."""
