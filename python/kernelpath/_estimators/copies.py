"""Rows that only repeat another. Held out beside its copy, a row rewards learning it by heart."""

import numpy as np
from scipy import sparse

from .._partitioned import stacked
from .._typing import Floats, Indices, Rows
from .._validation import is_numeric

# No model that can be fitted on more rows than this has the freedom to learn them by heart.
_MOST_ROWS = 2**20

# Rows are the same if their projections differ by less than this share of the range, which is far
# above rounding, and too small for two of that many rows to meet by chance.
_SAME = 1e-12

# Features with up to this many values may be levels, and on a few levels rows coincide by nature.
# Related features do so more often than independent ones, by up to about this factor.
_MOST_LEVELS, _DEPENDENCE = 16, 10


def originals(X: Rows, Y: Floats, weights: Floats) -> Indices | None:
    """For each row, the first of which it is a copy, or itself. None if there are no copies.

    Rows are copies if all those at their point have the same target. Where the targets differ they
    are replicates, and where X takes few values new rows will repeat the old ones too.
    """
    rows = np.flatnonzero(weights)
    if len(rows) > _MOST_ROWS:
        return None
    if not is_numeric(X):  # a row's text stands for it
        texts = [repr(row) for row in X.tolist()]
        X = np.unique(texts, return_inverse=True)[1][:, None]
    direction = np.random.default_rng(0).uniform(1, 2, X.shape[1]) / X.shape[1]
    keys = stacked(_projected, direction, X)[rows]
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-np.inf) > _SAME * (keys[-1] - keys[0]))
    if len(starts) == len(rows):
        return None
    sizes = np.diff(starts, append=len(rows))
    agree = (np.minimum.reduceat(Y[rows], starts) == np.maximum.reduceat(Y[rows], starts)).all(
        axis=1
    )
    firsts = np.minimum.reduceat(rows, starts)
    if not (agree & (sizes > 1)).any() or _coincide_by_nature(X, firsts, sizes):
        return None
    first = np.arange(len(weights))
    first[rows] = np.where(np.repeat(agree, sizes), np.repeat(firsts, sizes), rows)
    return first


def _projected(direction: Floats, X: Rows) -> Floats:
    if sparse.issparse(X):
        return np.asarray(X @ direction / 2)
    blocks = np.array_split(X, X.size // 2**20 + 1)
    return np.concatenate([(np.ascontiguousarray(b) * direction).sum(axis=1) / 2 for b in blocks])


def _coincide_by_nature(X: Rows, points: Indices, sizes: Indices) -> bool:
    """Whether features with few levels, drawn independently, would give as many equal rows."""
    shares, distinct = sizes / sizes.sum(), X[points]
    observed, expected = float(sizes @ (sizes - 1)) / sizes.sum() ** 2, 1.0
    columns = sparse.csc_array(distinct) if sparse.issparse(distinct) else None
    for j in range(X.shape[1]) if columns is None else np.flatnonzero(np.diff(columns.indptr)):
        column = distinct[:, j] if columns is None else columns[:, [j]].toarray().ravel()
        levels = np.bincount(np.unique(column, return_inverse=True)[1], shares)
        expected *= float(levels @ levels)
        if len(levels) > _MOST_LEVELS or _DEPENDENCE * expected < observed:
            return False
    return True
