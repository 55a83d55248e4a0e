"""gamma="scale" and gamma="cv"."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._sketches.partitioned import summed
from .._typing import AnyArray, Floats, Rows

_STRIDE, _MOST_STRIDES = 3.0, 7
_WORTHWHILE = 0.002  # the share of the error that a further stride must gain
_CLEARLY_WORSE = 0.2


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


def search_gamma(start: float, error_at: Callable[[float], float | None]) -> None:
    """Try bandwidths: strides downhill from `start`, then the vertex of a parabola.

    `error_at` keeps the best model that it sees, and returns None once there is no budget left.
    """
    errors: dict[int, float] = {}

    def error(stride: int) -> float:
        if stride not in errors:
            value = error_at(start * _STRIDE**stride)
            errors[stride] = np.inf if value is None else value
        return errors[stride]

    # A kernel that is far too wide learns nothing, so going narrower crosses plateaus.
    best = stride = 0
    while stride <= _MOST_STRIDES and error(stride) < (1 + _CLEARLY_WORSE) * error(best):
        if error(stride) < (1 - _WORTHWHILE) * error(best):
            best = stride
        stride += 1
    while -_MOST_STRIDES < best <= 0 and error(best - 1) < (1 - _WORTHWHILE) * error(best):
        best -= 1

    left, middle, right = (errors.get(best + offset, np.inf) for offset in (-1, 0, 1))
    if middle < min(left, right) and np.isfinite(left + right):
        shift = (left - right) / (2 * (left + right - 2 * middle))
        if abs(shift) > 0.1:
            error_at(start * _STRIDE ** (best + shift))
