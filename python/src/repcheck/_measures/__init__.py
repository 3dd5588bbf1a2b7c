"""Similarity measures: the protocol, the table, and one family a file."""
