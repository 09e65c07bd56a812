"""What `effect` and `what_if` share: the graph that a result stands for, the rows, and the wording."""
