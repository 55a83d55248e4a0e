"""gamma="scale" and gamma="cv"."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._kernels import Kernel
from .._partitioned import summed
from .._select import constants
from .._select.problem import Budget, Lessons
from .._select.result import Result
from .._typing import Floats, Rows

_OUT_OF_RANGE = (
    'X is too large or too small for gamma="scale": its variance leaves float64. Rescale X'
)


def scale_gammas(X: Rows, weights: Floats) -> tuple[float, float]:
    """1 / (d var(X)) as in SVR, with the rows weighted, and the same for centred columns.

    The first is 1 where X is constant, and the second is the first where each column is.
    """
    p, d = weights / weights.sum(), X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        # The anchor makes a constant column exact.
        row = X[p.argmax() : p.argmax() + 1]
        anchor = np.zeros(d) if sparse.issparse(row) else np.asarray(row[0], float)
        means = summed(_moments, (anchor, np.zeros(d), np.positive), X, p)
        within = summed(_moments, (anchor, means, np.square), X, p).mean()
        variance = within + np.var(anchor - anchor[0] + means)
        gamma = 1 / np.float64(d * variance) if variance != 0 else 1.0
        centred = 1 / np.float64(d * within) if within > 1e-24 * variance else gamma
    if not 0 < gamma <= centred < np.inf or (variance == 0 and _varies(anchor, means, X, p)):
        raise ValueError(_OUT_OF_RANGE)
    return float(gamma), float(centred)


def absolute_spread(X: Rows, weights: Floats) -> float:
    """The mean L1 distance of the rows from their mean."""
    p, zeros = weights / weights.sum(), np.zeros(X.shape[1])
    means = summed(_moments, (zeros, zeros, np.positive), X, p)
    return float(summed(_moments, (zeros, means, np.abs), X, p).sum())


def amounts_gamma(kernel: Kernel, X: Rows, weights: Floats) -> float:
    """gamma="scale" for chi2: 1 over the mean distance, which is about sum_k var_k / mean_k."""
    p, zeros = weights / weights.sum(), np.zeros(X.shape[1])
    means = summed(_means_of_amounts, kernel, X, p)
    variances = summed(_moments, (zeros, means, np.square), X, p)
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        distance = (variances[means > 0] / means[means > 0]).sum()
        gamma = 1 / distance if distance > 1e-24 * means.sum() else 1.0
    if not 0 < gamma < np.inf or (not variances.any() and _varies(zeros, means, X, p)):
        raise ValueError(_OUT_OF_RANGE)
    return float(gamma)


def _varies(anchor: Floats, means: Floats, X: Rows, p: Floats) -> bool:
    """Whether a column varies beyond its mean's rounding. It takes no squares, which underflow."""
    deviations = summed(_moments, (anchor, means, np.abs), X, p)
    return bool((deviations > 1e-12 * abs(means)).any())


def _means_of_amounts(kernel: Kernel, X: Rows, p: Floats) -> Floats:
    kernel.require_domain(X)
    return _moments((np.zeros(X.shape[1]), np.zeros(X.shape[1]), np.positive), X, p)


def _moments(about: tuple[Floats, Floats, np.ufunc], X: Rows, p: Floats) -> Floats:
    """For each column, the sum over the rows of p f(x - anchor - centre)."""
    anchor, centre, f = about
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            shares, columns = np.repeat(p, np.diff(X.indptr)), X.indices
            terms = shares * f(X.data - anchor[columns] - centre[columns])
            zeros = np.maximum(p.sum() - np.bincount(columns, shares, len(centre)), 0)
            return np.asarray(
                np.bincount(columns, terms, len(centre)) + zeros * f(-anchor - centre)
            )
        blocks = np.array_split(np.flatnonzero(p), X.size // 2**20 + 1)  # for a small float64 copy
        sums = (np.einsum("i,ij->j", p[rows], f(X[rows] - anchor - centre)) for rows in blocks)
        return np.asarray(sum(sums))


def search_gamma(
    fit: Callable[[float, Lessons], Result], budget: Budget
) -> tuple[float, Result, str | None]:
    """The best factor for gamma, its fit, and a warning if a limit cut the search short.

    It strides downhill from a factor of 1, and then tries the vertex of a parabola.
    """
    errors: dict[float, float] = {0: 1}
    place, kept = 0.0, fit(1, Lessons())
    first, landmarks = kept.choice.errors, {0.0: kept.landmarks}

    def error(stride: float) -> float:
        nonlocal place, kept
        if stride not in errors and budget.left >= 2:
            # A narrower kernel needs more landmarks.
            wider = (count for earlier, count in landmarks.items() if earlier < stride)
            lessons = Lessons(kept.choice.errors, max(wider, default=0))
            result = fit(constants.GAMMA_STRIDE**stride, lessons)
            landmarks[stride] = result.landmarks
            # Each target counts by its change relative to the first bandwidth's error.
            changes = (result.choice.errors - first) / np.maximum(abs(first), 1e-300)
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
    factor, warning = constants.GAMMA_STRIDE**place, None
    if np.inf in errors.values():
        warning = "The search for gamma ended at max_products. Raise it."
    elif abs(best) == most:
        warning = (
            f"The search for gamma ended at its limit, {factor:.3g} times its start, with the "
            "error still falling. Standardise X, or try numbers beyond gamma_"
            + (', or kernel="linear".' if best < 0 else ".")
        )
    return factor, kept, warning
