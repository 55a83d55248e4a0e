"""Whether X_val is plainly on another scale than X, as when a pipeline has scaled only X."""

import numpy as np
from scipy import sparse

from .._sketches.blocks import spaced_rows
from .._typing import Floats, Rows
from .._warnings import warn

_SAMPLE, _FEWEST_ROWS = 256, 10

# Standardising U(0, 1) widens it 3.5 times, and two samples of 10 rows seldom differ by 3.
_WIDER = 3
# One feature is enough if its typical row lies this many ranges outside the training rows.
_FAR = 2


def warn_of_another_scale(X: Rows, X_val: Rows) -> None:
    if min(X.shape[0], X_val.shape[0]) < _FEWEST_ROWS:
        return
    own, other = (part[spaced_rows(part.shape[0], _SAMPLE)] for part in (X, X_val))
    if sparse.issparse(own) or sparse.issparse(other):  # the entries, as one feature
        own, other = (sparse.csr_array(part).data[:, None] for part in (own, other))
    if not all(p.ndim == 2 and p.size and p.dtype.kind in "biuf" for p in (own, other)):
        return
    with np.errstate(all="ignore"):
        differ = _differ(own.astype(float), other.astype(float))
    if differ:
        warn(
            "X_val is on another scale than X, so it is a poor guide to the model. Transform both "
            'alike: a Pipeline leaves X_val as it is, unless it has transform_input=["X_val"].'
        )


def _differ(own: Floats, other: Floats) -> bool:
    least, low, middle, high, most = np.quantile(own, [0, 0.1, 0.5, 0.9, 1], axis=0)
    first, centre, last = np.quantile(other, [0.1, 0.5, 0.9], axis=0)
    varies, spread = most > least, high - low
    outside = np.median(np.maximum(least - other, other - most), axis=0)
    far = varies & (outside > _FAR * (most - least))

    # Later rows are meant to lie beyond a feature that orders the training rows, such as time.
    steps = np.diff(own, axis=0)
    judged = (spread > 0) & (steps > 0).any(axis=0) & (steps < 0).any(axis=0)
    ratio = np.where(last > first, (last - first) / spread, 1)
    off = (ratio > _WIDER) | (ratio < 1 / _WIDER) | (abs(centre - middle) > spread)
    return bool(far.any() or 2 * np.count_nonzero(off & judged) > np.count_nonzero(judged))
