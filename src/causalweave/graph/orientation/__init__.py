"""Orients edges: Meek's and Zhang's rules, and the steps between a DAG and its equivalence class."""
