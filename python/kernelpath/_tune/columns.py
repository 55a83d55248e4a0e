"""How widely each column of X spreads: over all the rows, and over the usual ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels import Kernel
from .._partitioned import summed
from .._sketches.blocks import float_rows
from .._typing import Floats, Indices, Points, Rows

_OUT_OF_RANGE = "{} is too large or too small to set gamma: its variance leaves float64. Rescale {}"

# The usual values are found in a sample of about this many entries, and between these many rows.
_ENTRIES, _FEWEST_ROWS, _MOST_ROWS = 2**16, 128, 1024

# A value is far beyond this many times the middle half of its column's distinct values, which is
# 14 deviations of a normal column. A mark such as -9999 is one value, however many rows have it.
_FAR = 10
# Among fewer values, the range of all but this share of the rows at each end takes that place.
_FEW_VALUES, _RARE = 8, 0.02

# A column is constant if it varies by only this many roundings.
_ROUNDINGS = 4


class Usual(NamedTuple):
    """Of a sample's distinct rows, whatever their weights, and without the far values."""

    deviations: Floats
    absolutes: Floats  # the mean absolute deviations
    levels: Indices  # how many distinct values each column has
    ranges: Floats
    rows: int


def deviations(X: Rows, weights: Floats) -> tuple[Floats, float]:
    """The weighted deviation of each column, and that of all the entries of X together."""
    p, d = weights / weights.sum(), X.shape[1]
    with np.errstate(over="ignore", invalid="ignore"):
        # The anchor makes a constant column exact.
        row = X[p.argmax() : p.argmax() + 1]
        anchor = np.zeros(d) if sparse.issparse(row) else np.asarray(row[0], float)
        means = summed(_moments, (anchor, np.zeros(d), np.positive), X, p)
        variances = summed(_moments, (anchor, means, np.square), X, p)
        variance = variances.mean() + np.var(anchor - anchor[0] + means)
    if not variance < np.inf or (variance == 0 and _varies(anchor, means, X, p)):
        raise ValueError(_OUT_OF_RANGE.format("X", "X"))
    rounding = _ROUNDINGS * np.finfo(row.dtype if row.dtype.kind == "f" else float).eps
    own = np.sqrt(variances)
    return np.where(own > rounding * abs(anchor + means), own, 0), float(np.sqrt(variance))


def gammas(spreads: Floats, count: float, kernel: Kernel) -> Floats:
    """At which rows lie about 1 apart, if they have `count` columns of these spreads."""
    with np.errstate(over="ignore", divide="ignore"):
        gamma = 1 / (count * spreads ** (kernel.traits.gamma_power or 2))
    if (lost := ~((gamma > 0) & (gamma < np.inf))).any():
        names = ("X", "X") if len(gamma) == 1 else (f"column {lost.argmax()} of X", "it")
        raise ValueError(_OUT_OF_RANGE.format(*names))
    return np.asarray(gamma)


def amounts_gamma(kernel: Kernel, X: Rows, weights: Floats) -> Floats:
    """For chi2: 1 over the mean distance, which is about sum_k var_k / mean_k."""
    p, zeros = weights / weights.sum(), np.zeros(X.shape[1])
    means = summed(_means_of_amounts, kernel, X, p)
    variances = summed(_moments, (zeros, means, np.square), X, p)
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        distance = (variances[means > 0] / means[means > 0]).sum()
        gamma = 1 / distance if distance > 1e-24 * means.sum() else 1.0
    if not 0 < gamma < np.inf or (not variances.any() and _varies(zeros, means, X, p)):
        raise ValueError(_OUT_OF_RANGE.format("X", "X"))
    return np.array([gamma])


def usual_values(X: Rows, weights: Floats) -> Usual:
    rows, d = np.flatnonzero(weights), X.shape[1]
    most = int(np.clip(_ENTRIES // d, _FEWEST_ROWS, _MOST_ROWS))
    rng = np.random.default_rng(0)
    taken = X[np.sort(rng.choice(rows, min(len(rows), most), replace=False))]
    points = float_rows(taken)
    points = points[np.unique(points @ rng.uniform(0.5, 1, d) / d, return_index=True)[1]]
    columns, values, counts = _distinct_values(points)

    levels = np.bincount(columns)
    firsts, lasts = np.cumsum(levels) - levels, np.cumsum(levels) - 1
    low, high = values[firsts + levels // 4], values[lasts - levels // 4]
    ends = (np.arange(d) + np.array([[_RARE], [1 - _RARE]])) * points.shape[0]
    common = values[np.searchsorted(np.cumsum(counts), ends)]
    low, high = np.where((levels < _FEW_VALUES) & (common[1] > common[0]), common, [low, high])
    unit = np.where(high > low, high - low, 1)  # in which no square overflows
    with np.errstate(over="ignore"):
        places = np.clip((values - low[columns]) / unit[columns], -2 * _FAR, 2 * _FAR)
    counts = counts * (abs(places - 0.5) <= _FAR + 0.5)
    totals = np.bincount(columns, counts)
    places -= (np.bincount(columns, counts * places) / totals)[columns]
    own = unit * np.sqrt(np.bincount(columns, counts * places**2) / totals)
    rounding = _ROUNDINGS * np.finfo(taken.dtype if taken.dtype.kind == "f" else float).eps
    own[own <= rounding * abs(low)] = 0
    absolutes = unit * np.bincount(columns, counts * abs(places)) / totals
    return Usual(
        own, absolutes * (own > 0), levels, values[lasts] - values[firsts], points.shape[0]
    )


def _distinct_values(points: Points) -> tuple[Indices, Floats, Floats]:
    """Each column's values in order, one column after another, and how many rows have each."""
    entries, (n, d) = sparse.coo_array(points), points.shape
    zeros = n - np.bincount(entries.col, minlength=d)
    keys = np.append(entries.col + 1j * entries.data, np.flatnonzero(zeros))
    keys, places = np.unique(keys, return_inverse=True)
    counts = np.bincount(places, np.append(np.ones(entries.nnz), zeros[zeros > 0]))
    return keys.real.astype(np.intp), keys.imag, counts.astype(float)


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
