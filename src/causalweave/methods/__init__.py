"""The discovery methods. Only here do the data and the expert meet. `discovery.py` is the entry point."""
