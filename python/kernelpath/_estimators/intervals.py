"""Prediction intervals from the residuals on held-out rows."""

import math

import numpy as np

from .._paths.outcome import Outcome
from .._paths.problem import Problem
from .._typing import Floats

_ROUNDING = 1 - 1e-12


def held_out_residuals(
    problem: Problem, outcome: Outcome, most: int | None = None
) -> dict[str, Floats] | None:
    """The absolute residuals (rows, k) of every fold, and weights that average 1 for each row.

    Of more than `most` residuals, that many are drawn at random.
    """
    folds = [problem.fits[f] for f in problem.folds]
    if not folds:
        return None
    rows = np.concatenate([fit.held_out for fit in folds])
    weights = np.concatenate([fit.held_out_weights for fit in folds])
    predictions = np.concatenate(outcome.held_out)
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
