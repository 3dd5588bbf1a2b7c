"""Errors, options, threads, progress, memory and compiling."""
