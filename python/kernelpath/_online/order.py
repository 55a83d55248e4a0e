"""Whether the order of the rows spoiled a one-pass fit."""

from collections.abc import Callable

import numpy as np

from .._sketches.blocks import spaced_rows
from .._typing import Floats, Indices, Rows
from .._warnings import warn

_FEWEST_ROWS, _SAMPLE = 30, 256

# Neighbouring targets differ by this share of what any two do. It is 1 for shuffled rows.
_ORDERED = 0.15
# Sorted targets seldom step back, where a level that wanders does so half of the time.
_BACKWARDS = 0.2
# A model has forgotten if it leaves the first share of a constant's error, and is this much worse
# than its running error. One that leaves the last share has learned next to nothing.
_POOR, _WORSE, _USELESS = 0.2, 1.5, 0.75


def warn_of_sorted_rows(
    X: Rows, targets: Floats, errors: Callable[[Indices], tuple[Floats, Floats]], running: Floats
) -> None:
    """Warn where the rows come in runs, and the model has forgotten the earlier ones.

    `errors(rows)` gives the model's error on those rows, and that of the best constant.
    """
    if len(targets) < _FEWEST_ROWS:
        return
    with np.errstate(all="ignore"):
        steps = np.diff(targets, axis=0)
        ordered = np.square(steps).mean(axis=0) < 2 * _ORDERED * targets.var(axis=0)
        ordered &= np.minimum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) < _BACKWARDS
        by_feature = _has_a_sorted_feature(X)
        if not (by_feature or ordered.any()):
            return
        own, constant = errors(spaced_rows(len(targets), _SAMPLE))
    forgot = (own > _POOR * constant) & (own > _WORSE * running)
    if ((ordered | by_feature) & forgot | ordered & (own > _USELESS * constant)).any():
        warn(
            "The rows seem to be sorted, and the model suits only the last of them. Use "
            "shuffle=True, or partial_fit if the order is meant."
        )


def _has_a_sorted_feature(X: Rows) -> bool:
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind not in "iuf":
        return False
    signs = np.sign(np.diff(X[:: len(X) // _SAMPLE + 1].astype(float), axis=0))
    one_way = abs(signs.sum(axis=0)) == abs(signs).sum(axis=0)
    return bool((one_way & (abs(signs).mean(axis=0) > 0.5)).any())
