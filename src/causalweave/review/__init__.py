"""What goes to people and comes back: questions, files to confirm, a review of the edges, and comparisons."""
