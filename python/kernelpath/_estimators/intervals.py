"""Prediction intervals from the residuals on held-out rows."""

import math
from typing import NamedTuple

import numpy as np

from .._select.result import Result
from .._typing import Floats, Indices
from .._validation import check_number, require_floats, require_shape

_ROUNDING = 1 - 1e-12


class Misses(NamedTuple):
    """Every fold's held-out rows, one fold after another."""

    rows: Indices
    weights: Floats
    values: Floats  # (rows, k): y less its prediction, with learned widths' optimism allowed for


def held_out_misses(result: Result) -> Misses:
    problem = result.choice.path.problem
    rows = np.concatenate([fold.held_out for fold, _ in result.held_out])
    weights = np.concatenate([fold.held_out_weights for fold, _ in result.held_out])
    values = problem.Y[rows] - np.concatenate([own for _, own in result.held_out])
    return Misses(rows, weights, values * result.optimism**0.5 * problem.scale)


def held_out_residuals(misses: Misses, most: int | None, seed: int) -> dict[str, Floats]:
    """The absolute residuals (rows, k), and weights that average 1 for each row.

    Of more than `most` residuals, that many are drawn at random.
    """
    rows, weights, values = misses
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
