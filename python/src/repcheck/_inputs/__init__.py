"""The door: containers, checks, row labels and column names."""
