"""Whether a chosen model swings wildly just outside its data, where no held-out row lies."""

from collections.abc import Callable

import numpy as np

from .._typing import Floats, Rows

# A model that is regularised more than this many steps of GD has no such swings in it.
LEAST_STEPS = 1e5

# The outermost of at most this many rows move away from the centre: by this share of their
# distance, or in a thin tail by as far as the last few rows are spread, which is where new rows
# will fall.
_MOST_SCANNED, _PROBES, _FURTHER, _LAST_ROWS = 2**16, 64, 0.1, 10

# Wild is this many times y's range beyond that range.
_WILD = 3


def swing(function: Callable[[Rows], Floats], X: Rows, Y: Floats, gamma: Floats) -> float | None:
    """How many times its range the worst target strays there, if that is wild."""
    points = np.asarray(X[:: max(X.shape[0] // _MOST_SCANNED, 1)], float)
    offsets = points - points.mean(axis=0)
    lengths = (gamma * offsets**2).sum(axis=1)
    ends = [*offsets.argmin(axis=0)[:_PROBES], *offsets.argmax(axis=0)[:_PROBES]]
    outer = np.union1d(np.argsort(lengths)[-_PROBES:], ends)
    inner, furthest = np.sqrt(np.sort(lengths)[-_LAST_ROWS:][[0, -1]])
    shares = _FURTHER, np.clip(1 - inner / (furthest or 1), _FURTHER, 3 * _FURTHER)
    probes = np.vstack([points[outer] + share * offsets[outer] for share in shares])
    values = function(probes).reshape(len(probes), -1)
    low, high = Y.min(axis=0), Y.max(axis=0)
    beyond = np.maximum(values - high, low - values).max(axis=0)
    worst = float((beyond / np.where(high > low, high - low, np.inf)).max())
    return worst if worst > _WILD else None
