"""Rows that are not all in memory: the accumulator and Dask."""
