"""Searches around the fit. Each calls it, and knows no solver."""
