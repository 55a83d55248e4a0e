"""Weighted sums of products of the columns [features | 1 | targets]. Sums over any rows add."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from .. import _core
from .._typing import AnyArray, Floats, Rows
from .blocks import block_height, float_rows
from .features import FeatureMap

# Rows that are sorted into their groups together, so that a mapped file is read in order.
_CHUNK = 2**16


@dataclass(frozen=True)
class Units:
    """The sums are of y / scale - origin, under weights / weight, which keeps them in range.

    Sums add only if they have the same units. The scales are powers of two, and the origin is the
    mean of y / scale if an intercept is fitted, and otherwise 0.
    """

    scale: Floats  # (k,)
    origin: Floats  # (k,)
    weight: float


def block_moments(
    features: FeatureMap,
    units: Units,
    X: Rows,
    targets: Floats,
    weights: Floats,
    labels: AnyArray,
    groups: int,
) -> Floats:
    """The sums of each group, as lower triangles of shape (groups, m + 1 + k, m + 1 + k).

    `labels` gives each row's group. There may be any number of rows, or none.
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
                rest[:, 1:] = targets[rows] / units.scale - units.origin
                block = features.summand(float_rows(X, rows))
                _core.add_outer_products(sums[group], block, rest, weights[rows] / units.weight)
    return sums


@dataclass(frozen=True)
class Means:
    """The weighted means over some rows, with b the features' summand and y the targets."""

    sums: Floats
    size: int  # of b

    @property
    def weight(self) -> float:
        return float(self.sums[self.size, self.size])

    @property
    def target(self) -> Floats:
        """The mean of y."""
        return np.asarray(self.sums[self.size + 1 :, self.size] / self.weight)

    def square(self) -> Floats:
        """The mean of b b', as the lower triangle of a new array in LAPACK's order."""
        return np.asarray(np.divide(self.sums[: self.size, : self.size], self.weight, order="F"))

    def square_times(self, V: Floats) -> Floats:
        """That mean times V."""
        padded = np.zeros((len(self.sums), V.shape[1]), order="F")
        padded[: self.size] = V
        return np.asarray(blas.dsymm(1 / self.weight, self.sums.T, padded)[: self.size])

    def cross(self, offset: Floats) -> Floats:
        """The mean of b (y - offset)', of shape (size, k)."""
        ones, targets = self.sums[self.size, : self.size], self.sums[self.size + 1 :, : self.size]
        return np.asarray((targets - offset[:, None] * ones).T / self.weight)

    def target_square(self, offset: Floats) -> Floats:
        """The mean of (y - offset)^2."""
        squares = self.sums.diagonal()[self.size + 1 :] / self.weight
        return np.asarray(np.maximum(squares - offset * (2 * self.target - offset), 0))
