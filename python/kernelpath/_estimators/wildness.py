"""Whether a chosen model swings wildly just outside its data, where no held-out row lies."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._kernels import Kernel
from .._select.result import Result
from .._typing import Floats, Rows

# A model that is regularised more than this many steps of GD has no such swings in it.
_LEAST_STEPS = 1e5

# The outermost of at most this many rows move away from the centre: by this share of their
# distance, or in a thin tail by as far as the last few rows are spread, where new rows will fall.
_MOST_SCANNED, _PROBES, _FURTHER, _LAST_ROWS = 2**16, 64, 0.1, 10

# Wild is this many times y's range beyond that range.
_WILD = 3


def wildness(
    result: Result, kernel: Kernel, X: Rows, model: Callable[[Rows], Floats]
) -> str | None:
    """A warning, if the model strays far beyond the range of y just outside the rows of X.

    Classifiers are spared, since only signs count, and so are kernels that are meant to grow.
    """
    choice, problem = result.choice, result.choice.path.problem
    if choice.criterion is None or problem.score.joint or kernel.traits.frequencies is None:
        return None
    if choice.path.top * choice.path.time[choice.best].max() < _LEAST_STEPS:
        return None
    rows = np.flatnonzero(problem.folds[-1].row_weights)
    if sparse.issparse(points := X[rows[:: -(-len(rows) // _MOST_SCANNED)]]):
        return None
    values = model(_probes(points.astype(float), kernel.gamma)).reshape(-1, problem.k)
    low, high = problem.targets[rows].min(axis=0), problem.targets[rows].max(axis=0)
    beyond = np.maximum(values - high, low - values).max(axis=0)
    if (worst := (beyond / np.where(high > low, high - low, np.inf)).max()) <= _WILD:
        return None
    return (
        "The chosen model is so weakly regularised that just outside the data it strays by "
        f'{worst:.0f} times the range of y. The kernel is too wide for y: use gamma="cv", or '
        "standardise X."
    )


def _probes(points: Floats, gamma: Floats) -> Floats:
    offsets = points - points.mean(axis=0)
    lengths = (gamma * offsets**2).sum(axis=1)
    ends = [*offsets.argmin(axis=0)[:_PROBES], *offsets.argmax(axis=0)[:_PROBES]]
    outer = np.union1d(np.argsort(lengths)[-_PROBES:], ends)
    inner, furthest = np.sqrt(np.sort(lengths)[-_LAST_ROWS:][[0, -1]])
    shares = _FURTHER, np.clip(1 - inner / (furthest or 1), _FURTHER, 3 * _FURTHER)
    return np.vstack([points[outer] + share * offsets[outer] for share in shares])
