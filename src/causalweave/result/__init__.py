"""The `Result` of every method, the frozen records inside it, and the format in which it is stored."""
