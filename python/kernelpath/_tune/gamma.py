"""gamma="scale" and gamma="cv"."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._partitioned import summed
from .._select import constants
from .._select.problem import Budget
from .._select.result import Result
from .._typing import AnyArray, Floats, Rows


def scale_gamma(X: Rows, weights: Floats) -> float:
    """1 / (d var(X)), as in SVR, with the rows weighted. It is 1 where X is constant."""
    p, d = weights / weights.sum(), X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        # The anchor makes a constant X exact.
        row = X[p.argmax() : p.argmax() + 1]
        anchor = 0.0 if sparse.issparse(row) else float(row[0, 0])
        mean = summed(_moment, (anchor, 0.0, 1), X, p)
        variance = summed(_moment, (anchor, mean, 2), X, p)
        gamma = 1 / np.float64(d * variance) if variance != 0 else 1.0
    if not 0 < gamma < np.inf:
        raise ValueError(
            'X is too large or too small for gamma="scale": its variance leaves float64'
        )
    return float(gamma)


def _moment(about: tuple[float, float, int], X: Rows, p: Floats) -> float:
    """The sum over the rows of p times the row's mean of (x - anchor - centre)^power."""
    anchor, centre, power = about

    def terms(values: AnyArray) -> Floats:
        return np.asarray((values.astype(float) - anchor - centre) ** power)

    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            shares = np.repeat(p, np.diff(X.indptr)) / X.shape[1]
            zeros = (p.sum() - shares.sum()) * terms(np.zeros(1))[0]
            return float((shares * terms(X.data)).sum() + zeros)
        blocks = np.array_split(np.flatnonzero(p), X.size // 2**20 + 1)  # for a small float64 copy
        return sum(float((p[rows] * terms(X[rows]).mean(axis=1)).sum()) for rows in blocks)


def search_gamma(fit: Callable[[float], Result], budget: Budget) -> tuple[float, Result, bool]:
    """The best factor for gamma, its fit, and whether the budget cut the search short.

    It strides downhill from a factor of 1, and then tries the vertex of a parabola.
    """
    errors: dict[float, float] = {0: 1}
    place, kept = 0.0, fit(1)
    first = _best_errors(kept)

    def error(stride: float) -> float:
        nonlocal place, kept
        if stride not in errors and budget.left >= 2:
            result = fit(constants.GAMMA_STRIDE**stride)
            # Each target counts by its change relative to the first bandwidth's error.
            changes = (_best_errors(result) - first) / np.maximum(abs(first), 1e-300)
            errors[stride] = 1 + float(changes.mean())
            if errors[stride] < errors[place]:
                place, kept = stride, result
        return errors.setdefault(stride, np.inf)

    # A kernel that is far too wide learns nothing, so going narrower crosses plateaus.
    best = stride = 0
    gain, most = 1 - constants.WORTHWHILE, constants.MOST_GAMMA_STRIDES
    while stride <= most and error(stride) < (1 + constants.CLEARLY_WORSE) * error(best):
        if error(stride) < gain * error(best):
            best = stride
        stride += 1
    while -most < best <= 0 and error(best - 1) < gain * error(best):
        best -= 1

    left, middle, right = (errors.get(best + offset, np.inf) for offset in (-1, 0, 1))
    if middle < min(left, right) and np.isfinite(left + right):
        shift = (left - right) / (2 * (left + right - 2 * middle))
        if abs(shift) > constants.LEAST_VERTEX_SHIFT:
            error(best + shift)
    return constants.GAMMA_STRIDE**place, kept, np.inf in errors.values()


def _best_errors(result: Result) -> Floats:
    choice = result.choice
    errors = choice.path.validation_error if choice.criterion is None else choice.criterion
    scores = np.arange(errors.shape[1])
    return np.asarray(errors[choice.best[scores], scores])
