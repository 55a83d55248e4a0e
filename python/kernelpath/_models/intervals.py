"""Prediction intervals from the residuals on held-out rows."""

import math

import numpy as np

from .._typing import Floats
from .._uncertainty.evidence import Misses
from .._validation import check_number, require_floats, require_shape

_ROUNDING = 1 - 1e-12


def held_out_residuals(misses: Misses, most: int | None, seed: int) -> dict[str, Floats]:
    """The absolute residuals (rows, k), and weights that average 1 for each row.

    Of more than `most` residuals, that many are drawn at random.
    """
    rows, weights, values, *_ = misses
    if most is not None and len(rows) > most:
        taken = np.random.default_rng(seed).choice(len(rows), most, replace=False)
        rows, weights, values = rows[taken], weights[taken], values[taken]
    weights = weights / weights.max()
    # A row that several folds hold out is still one observation.
    weights *= len(np.unique(rows)) / weights.sum()
    return {"sizes": np.abs(values), "weights": weights}


def require_residuals(residuals: dict[str, Floats], targets: int) -> None:
    rows = residuals["weights"].size
    require_floats(residuals["weights"], "the held-out weights", (rows,))
    require_shape(residuals["sizes"], "the held-out residuals", (rows, targets))


def half_widths(coverage: float, sizes: Floats, weights: Floats) -> Floats:
    """Each target's conformal quantile: with m equal weights, of rank ceil(coverage (m + 1))."""
    coverage = check_number(coverage, "coverage", above=0, below=1)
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
