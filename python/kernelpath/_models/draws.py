"""The joint distribution of a regression's new targets: their covariance, and draws from it."""

import numpy as np
from scipy.linalg import lapack

from .. import _system
from .._typing import Floats
from .queries import Queries, Query

# A covariance of this many rows takes 200 MB for each target, and its factor a second or two.
MOST_JOINT_ROWS = 5000


def require_few(rows: int, targets: int, draws: int, wanted: str) -> None:
    if rows > MOST_JOINT_ROWS:
        raise ValueError(
            f"{wanted} takes at most {MOST_JOINT_ROWS:,} rows of X at a time, not {rows:,}. "
            "return_std and predict_quantiles have no limit"
        )
    numbers = rows * (rows * (2 * targets + 4) + 2 * targets * draws)
    _system.require_memory(8.0 * numbers, wanted, "ask for fewer rows or samples")


def covariances(query: Query | Queries) -> Floats:
    """With shape (rows, rows, k)."""
    deviations, found = query.deviations(), query.correlations().swapaxes(1, 2)
    if deviations.max() > np.finfo(float).max ** 0.5:
        raise ValueError("y is too large: its covariance overflows float64")
    found *= deviations[:, None] * deviations
    return found


def draws(query: Query | Queries, count: int, seed: int) -> Floats:
    """With shape (rows, k, count)."""
    found = np.random.default_rng(seed).standard_normal((*query.mean.shape, count))
    for j, correlations in enumerate(query.correlations().swapaxes(0, 1)):
        # With pivots, since close rows of a model without noise make the matrix singular.
        root, order, rank, _ = lapack.dpstrf(correlations, lower=1)
        found[order - 1, j] = np.tril(root[:, :rank]) @ found[:rank, j]
    return query.mean[..., None] + query.deviations()[..., None] * found
