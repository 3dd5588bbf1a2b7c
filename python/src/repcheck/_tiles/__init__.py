"""The engine for pairs of rows, in cache-sized tiles."""
