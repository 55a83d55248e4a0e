"""Whether rows come in an order whose start one pass would forget.

A level of y that only wanders is no such order: nothing in X tells its earlier values apart.
"""

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from .._sketches.blocks import float_rows, spaced_rows
from .._typing import Floats, Indices, Rows
from .._validation import is_numeric

# The tests read at most this many rows, and of sparse rows the fullest columns.
_ROWS, _SPARSE_COLUMNS = 1024, 256

# Rows in random order seem to drift this often, which only changes their order again.
_CHANCE = 1e-4

# A sorted target steps one way under this share of the times that a shuffled one would.
_SELDOM = 0.4


def are_sorted(X: Rows, Y: Floats, rows: Indices) -> bool:
    rows = rows[spaced_rows(len(rows), _ROWS)]
    return _has_a_sorted_column(Y[rows]) or (is_numeric(X) and _drifts(X, rows))


def _has_a_sorted_column(Y: Floats) -> bool:
    steps, columns = np.diff(Y, axis=0), np.sort(Y, axis=0).T
    fewer = np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0))
    by_chance = np.array([np.searchsorted(y, y).mean() for y in columns])
    return bool((fewer < _SELDOM * by_chance - 1).any())


def _drifts(X: Rows, rows: Indices) -> bool:
    """An analysis of variance, between stretches of rows, of each feature's side and size."""
    if (stretches := int(len(rows) ** 0.5)) < 2:
        return False
    if sparse.issparse(points := float_rows(X, rows)):
        counts = np.bincount(points.indices, minlength=1)
        points = points[:, np.argsort(-counts)[:_SPARSE_COLUMNS]].toarray()
    low, middle, high = np.quantile(points, [0.25, 0.5, 0.75], axis=0, method="lower")
    signs = np.hstack(
        [1.0 * (points > middle) - (points < middle), (points < low) | (points > high)]
    )
    parts = np.array_split(signs - signs.mean(axis=0), stretches)
    between = sum(len(part) * part.mean(axis=0) ** 2 for part in parts)
    within = sum(len(part) * part.var(axis=0) for part in parts)
    freedoms = stretches - 1, len(rows) - stretches
    ratio = np.max(between / (within + 1)) * freedoms[1] / freedoms[0]
    return bool(fdtrc(*freedoms, ratio) * signs.shape[1] < _CHANCE)
