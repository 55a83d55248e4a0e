"""Estimators that learn from a stream in one pass."""
