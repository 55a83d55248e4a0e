"""The papers' experiments, one a file: `measure` computes, and `report` prints and draws.

A `measure` that takes a `library` runs on `kp` or on `kp.reference`, with the same inputs.
"""
