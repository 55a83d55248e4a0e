"""Whether rows come in an order whose start one pass would forget.

A level of y that only wanders is no such order: nothing in X tells its earlier values apart.
"""

import numpy as np

from .._sketches.blocks import spaced_rows
from .._tune.drift import drifts
from .._typing import Floats, Indices, Rows
from .._validation import is_numeric

_ROWS = 1024  # that are read

# A sorted target steps one way under this share of the times that a shuffled one would.
_SELDOM = 0.4


def are_sorted(X: Rows, Y: Floats, rows: Indices) -> bool:
    rows = rows[spaced_rows(len(rows), _ROWS)]
    return _has_a_sorted_column(Y[rows]) or (is_numeric(X) and drifts(X, rows))


def _has_a_sorted_column(Y: Floats) -> bool:
    steps, columns = np.diff(Y, axis=0), np.sort(Y, axis=0).T
    fewer = np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0))
    by_chance = np.array([np.searchsorted(y, y).mean() for y in columns])
    return bool((fewer < _SELDOM * by_chance - 1).any())
