"""Will it freeze tonight, where, and when."""
