"""The discovery methods and their result. Only here do data and expert meet."""
