"""Whether the features change along the rows."""

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from .._sketches.blocks import float_rows, spaced_rows
from .._typing import Indices, Mask, Rows

# The test reads at most this many rows, and of sparse rows the fullest columns.
_ROWS, _SPARSE_COLUMNS = 1024, 256

# Rows in random order seem to drift this often.
_CHANCE = 1e-4


def running(X: Rows, rows: Indices) -> Mask:
    """The columns that move at most of the rows, and always the same way."""
    if sparse.issparse(points := float_rows(X, rows[spaced_rows(len(rows), _ROWS)])):
        return np.zeros(X.shape[1], bool)
    steps = np.sign(np.diff(points, axis=0))
    moves = abs(steps).sum(axis=0)
    return np.asarray((abs(steps.sum(axis=0)) == moves) & (2 * moves > len(steps)))


def drifts(X: Rows, rows: Indices) -> bool:
    """An analysis of variance, between stretches of rows, of each feature's side and size."""
    rows = rows[spaced_rows(len(rows), _ROWS)]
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
