"""Rows that only repeat another. Held out beside its copy, a row rewards learning it by heart."""

import numpy as np
from scipy import sparse

from .._partitioned import stacked
from .._sketches.blocks import blocks
from .._typing import Floats, Indices, Rows
from .._validation import is_numeric

# No model that can be fitted on more rows than this has the freedom to learn them by heart.
_MOST_ROWS = 2**20

# Rows are the same if their projections differ by under this share of their own size, which allows
# for the rounding in a precomputed matrix.
_SAME = 1e-14
# Where y takes over this many values a row, an equal target confirms a copy, and X may be rounded.
_MANY_TARGETS, _ROUNDED = 0.1, 1e-5

# Features with up to this many values may be levels, and on a few levels rows coincide by nature.
# Related features do so more often than independent ones, by up to about this factor.
_MOST_LEVELS, _DEPENDENCE = 16, 10
_SAMPLED_POINTS = 2000  # on which the levels are counted

# Targets with this many values for each distinct row never coincide by chance.
_CONTINUOUS = 0.5


def originals(X: Rows, Y: Floats, weights: Floats) -> Indices | None:
    """For each row, the original of which it is a copy, or itself. None if there are no copies.

    Equal rows are no copies where chance explains them: where X takes few values, or where y does
    and other rows at the same point have other targets. New rows will then repeat old ones too.
    """
    rows = np.flatnonzero(weights)
    if len(rows) > _MOST_ROWS:
        return None
    if not is_numeric(X):  # a row's text stands for it
        texts = [repr(row) for row in X.tolist()]
        X = np.unique(texts, return_inverse=True)[1][:, None]
    direction = np.random.default_rng(0).uniform(0.25, 0.5, X.shape[1]) / X.shape[1]
    projections = stacked(_projected, direction, X)
    rows = rows[np.argsort(projections[rows, 0], kind="stable")]
    keys, sizes = projections[rows].T
    is_varied = len(np.unique(Y[rows, 0])) > max(_MOST_LEVELS, _MANY_TARGETS * len(rows))
    is_new_point = np.diff(keys, prepend=-np.inf) > (_ROUNDED if is_varied else _SAME) * sizes
    if is_new_point.all():
        return None
    points = np.cumsum(is_new_point) - 1
    by_row = None if Y.shape[1] == 1 else 0  # sorting whole rows is ten times slower
    targets = np.unique(Y[rows], axis=by_row, return_inverse=True)[1].ravel()
    _, starts, kinds = np.unique(points * len(rows) + targets, True, True)
    agrees = np.bincount(points[starts])[points] == 1
    is_continuous = targets.max() >= max(_MOST_LEVELS, _CONTINUOUS * len(starts))
    is_copied = np.where(agrees, True, is_continuous) & (np.bincount(kinds)[kinds] > 1)
    if is_copied[agrees].any() and _coincide_by_nature(X, rows[is_new_point], np.bincount(points)):
        is_copied &= ~agrees
    first = np.arange(len(weights))
    first[rows[is_copied]] = rows[starts[kinds[is_copied]]]
    return first if is_copied.any() else None


def _projected(direction: Floats, X: Rows) -> Floats:
    """For each row: its projection, and that of its absolute values."""
    rows = (block for _, block in blocks(X, 1))
    return np.vstack([np.column_stack([part @ direction, abs(part) @ direction]) for part in rows])


def _coincide_by_nature(X: Rows, points: Indices, sizes: Indices) -> bool:
    """Whether features with few levels, drawn independently, would give as many equal rows."""
    some = np.random.default_rng(0).permutation(len(points))[:_SAMPLED_POINTS]
    shares, distinct = sizes[some] / sizes[some].sum(), X[points[some]]
    observed, expected = float(sizes @ (sizes - 1)) / sizes.sum() ** 2, 1.0
    columns = sparse.csc_array(distinct) if sparse.issparse(distinct) else None
    for j in range(X.shape[1]) if columns is None else np.flatnonzero(np.diff(columns.indptr)):
        if columns is None:
            values = distinct[rows := np.flatnonzero(distinct[:, j]), j]
        else:
            own = slice(*columns.indptr[j : j + 2])
            rows, values = columns.indices[own], columns.data[own]
        levels = np.bincount(np.unique(values, return_inverse=True)[1], shares[rows])
        if len(rows) < len(some):  # zeros are one more level
            levels = np.append(levels, 1 - levels.sum())
        expected *= float(levels @ levels)
        if len(levels) > _MOST_LEVELS or _DEPENDENCE * expected < observed:
            return False
    return True
