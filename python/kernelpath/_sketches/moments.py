"""Weighted sums of products of the columns [features | 1 | targets]. Sums over any rows add."""

import numpy as np

from .. import _core
from .._typing import AnyArray, Floats, Rows
from .blocks import block_height, float_rows
from .features import FeatureMap

# Rows that are sorted into their groups together, so that a mapped file is read in order.
_CHUNK = 2**16


def block_moments(
    groups: int,
    origin: Floats,
    unit: float,
    features: FeatureMap,
    X: Rows,
    targets: Floats,
    weights: Floats,
    labels: AnyArray,
) -> Floats:
    """The sums of each group, as lower triangles of shape (groups, m + 1 + k, m + 1 + k).

    They are of targets - origin, under weights / unit. `labels` gives each row's group. There may
    be any number of rows, or none.
    """
    size = features.size + 1 + targets.shape[1]
    sums, height = np.zeros((groups, size, size)), block_height(X, size)
    for first in range(0, X.shape[0], _CHUNK):
        chunk = slice(first, first + _CHUNK)
        for group in range(groups):
            members = first + np.flatnonzero((labels[chunk] == group) & (weights[chunk] > 0))
            for start in range(0, len(members), height):
                rows = members[start : start + height]
                rest = np.ones((len(rows), 1 + targets.shape[1]))
                rest[:, 1:] = targets[rows] - origin
                block = features.summand(float_rows(X, rows, features.kernel))
                _core.add_outer_products(sums[group], block, rest, weights[rows] / unit)
    return sums
