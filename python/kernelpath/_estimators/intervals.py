"""Prediction intervals from the residuals on held-out rows."""

import math

import numpy as np

from .._select.result import Result
from .._typing import Floats

_ROUNDING = 1 - 1e-12


def held_out_residuals(result: Result, most: int | None = None) -> dict[str, Floats] | None:
    """The absolute residuals (rows, k) of every fold, and weights that average 1 for each row.

    Of more than `most` residuals, that many are drawn at random.
    """
    if not result.held_out:
        return None
    problem = result.choice.path.problem
    rows = np.concatenate([fold.held_out for fold, _ in result.held_out])
    weights = np.concatenate([fold.held_out_weights for fold, _ in result.held_out])
    predictions = np.concatenate([own for _, own in result.held_out])
    if most is not None and len(rows) > most:
        taken = np.random.default_rng(problem.seed).choice(len(rows), most, replace=False)
        rows, weights, predictions = rows[taken], weights[taken], predictions[taken]
    weights = weights / weights.max()
    # A row that several folds hold out is still one observation.
    weights *= len(np.unique(rows)) / weights.sum()
    sizes = np.abs(problem.Y[rows] - predictions) * problem.scale
    return {"sizes": sizes, "weights": weights}


def half_widths(coverage: float, sizes: Floats, weights: Floats) -> Floats:
    """Each target's conformal quantile: with m equal weights, of rank ceil(coverage (m + 1))."""
    count = round(weights.sum())
    # The new row counts as one more residual, of average weight and infinite size.
    wanted = coverage * (count + 1) * _ROUNDING
    if wanted > count:
        needed = math.ceil(coverage * _ROUNDING / (1 - coverage * _ROUNDING))
        raise ValueError(
            f"coverage={coverage!r} needs at least {needed} held-out rows, but the fit had {count}"
        )
    order = np.argsort(sizes, axis=0)
    ranks = (np.cumsum(weights[order], axis=0)[:-1] < wanted).sum(axis=0)
    targets = np.arange(sizes.shape[1])
    return np.asarray(sizes[order[ranks, targets], targets])
