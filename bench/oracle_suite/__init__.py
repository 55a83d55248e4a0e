"""Awkward problems, and their whole paths in plain NumPy. `bench/oracle.py` runs them."""
