"""Fitted maps between two matrices."""
