"""gamma="scale" and gamma="cv"."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._typing import Floats, Points

_STRIDE, _MOST_STRIDES = 3.0, 7
_WORTHWHILE = 0.002  # the share of the error that a further stride must gain
_CLEARLY_WORSE = 0.2


def scale_gamma(X: Points, weights: Floats) -> float:
    """1 / (d var(X)), as in SVR, with the rows weighted. It is 1 where X is constant."""
    p, d = weights / weights.sum(), X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            values, shares = X.data.astype(float), np.repeat(p, np.diff(X.indptr)) / d
            mean = (shares * values).sum()
            variance = (shares * (values - mean) ** 2).sum() + (1 - shares.sum()) * mean**2
        else:
            # Blocks keep the float64 copy small, and the anchor makes a constant X exact.
            anchor = float(X[p.argmax(), 0])
            blocks = np.array_split(np.flatnonzero(p), X.size // 2**20 + 1)

            def moment(centre: float, power: int) -> float:
                deviations = ((X[rows].astype(float) - anchor - centre, p[rows]) for rows in blocks)
                return sum(float((w * (x**power).mean(axis=1)).sum()) for x, w in deviations)

            variance = moment(moment(0, 1), 2)
        gamma = 1 / np.float64(d * variance) if variance != 0 else 1.0
    if not 0 < gamma < np.inf:
        raise ValueError(
            'X is too large or too small for gamma="scale": its variance leaves float64'
        )
    return float(gamma)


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
