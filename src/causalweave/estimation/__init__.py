"""What a graph is used for, once it is found."""
