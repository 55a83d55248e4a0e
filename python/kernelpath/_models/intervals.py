"""Prediction intervals from the residuals on held-out rows."""

import math

import numpy as np

from .._typing import Floats
from .._uncertainty.evidence import Misses
from .._validation import require_floats, require_shape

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
    require_held_out(coverage, weights, f"coverage={coverage!r}")
    return np.asarray(_ranked(np.array([coverage]), sizes, weights, np.inf)[0])


def require_held_out(coverage: float, weights: Floats, asked: str) -> None:
    if coverage * ((count := round(weights.sum())) + 1) * _ROUNDING > count:
        needed = math.ceil(coverage * _ROUNDING / (1 - coverage * _ROUNDING))
        raise ValueError(f"{asked} needs at least {needed} held-out rows, but the fit had {count}")


def signed_quantiles(
    levels: Floats, scores: Floats, weights: Floats, skews: Floats | float
) -> Floats:
    """With shape (levels, k). They rise with the level, and each errs away from the middle.

    At a skew of 1 each side has its own scores, and at 0 the two share all of them.
    """
    signs, outer = np.sign(levels - 0.5)[:, None], np.maximum(levels, 1 - levels)
    largest = abs(scores).max(axis=0)
    shared = signs * _ranked(2 * outer - 1, abs(scores), weights, largest)
    upper, lower = (side * _ranked(outer, side * scores, weights, largest) for side in (1, -1))
    return np.asarray(skews * np.where(signs < 0, lower, upper) + (1 - skews) * shared)


def _ranked(levels: Floats, values: Floats, weights: Floats, beyond: Floats | float) -> Floats:
    """The new row counts as one more value, of average weight, which lies `beyond` the others."""
    count, found = round(weights.sum()), np.empty((len(levels), values.shape[1]))
    wanted = levels * (count + 1) * _ROUNDING
    for j, own in enumerate(values.T):
        order = own.argsort()
        found[:, j] = own[order[np.searchsorted(np.cumsum(weights[order])[:-1], wanted)]]
    return np.where(wanted[:, None] > count, beyond, found)
