"""A sketch's local noise: ridge regression of the held-out misses' sizes on a few features."""

from typing import NamedTuple

import numpy as np

from .._typing import Floats, Indices
from .spreads import LEAST_GAIN

# The penalties that are tried, as shares of the features' whole variance. The first fits nothing.
_RIDGES = np.append(np.inf, 10.0 ** -np.arange(0, 6))
# Where the regression overshoots, the noise is held at this quantile of its held-out values.
_TRUSTED = 0.02
# No row is taken to have under this share of the mean noise.
_QUIETEST = 0.02
_FOLDS = 5


class Noise(NamedTuple):
    """noise(x) = clip(features(x) slopes + levels, lows, highs)^2, for each target.

    The roots of the sizes are fitted, since they are about normal.
    """

    slopes: Floats  # (features, k)
    levels: Floats
    lows: Floats
    highs: Floats

    def __call__(self, F: Floats) -> Floats:
        return np.asarray(np.clip(F @ self.slopes + self.levels, self.lows, self.highs) ** 2)


def fitted_noise(
    F: Floats, sizes: Floats, weights: Floats, labels: Indices
) -> tuple[Noise, Floats]:
    """The model, and each row's noise by the rows of other labels. The weights average 1."""
    # A fold's misses are related where it is a group. With only one fold, rows must serve.
    labels = np.unique(labels, return_inverse=True)[1] if np.ptp(labels) else np.arange(len(F))
    p, labels = weights / weights.sum(), labels % _FOLDS
    roots = np.sqrt(sizes / np.maximum(p @ sizes, 1e-300))
    levels, centre = p @ roots, p @ F
    F, Y = F - centre, roots - levels
    parts = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    scaled = [F[rows] * p[rows, None] ** 0.5 for rows in parts]
    squares = [own.T @ own for own in scaled]
    crosses = [F[rows].T @ (p[rows, None] * Y[rows]) for rows in parts]
    square, cross = np.sum(squares, axis=0), np.sum(crosses, axis=0)
    # A share s leaves at most 1 / s directions. With too few rows for each, a lucky fit would win.
    ridges = _RIDGES[2 * np.minimum(1 / _RIDGES, F.shape[1]) < len(F)] * (np.trace(square) or 1)

    def slopes(square: Floats, cross: Floats) -> Floats:
        values, vectors = np.linalg.eigh(square)
        return np.asarray(vectors @ (vectors.T @ cross / (values + ridges[:, None])[..., None]))

    fits = np.empty((len(ridges), *Y.shape))
    for rows, own_square, own_cross in zip(parts, squares, crosses, strict=True):
        fits[:, rows] = F[rows] @ slopes(square - own_square, cross - own_cross) + levels
    lows, highs = np.maximum(np.quantile(fits, [_TRUSTED, 1 - _TRUSTED], axis=1), _QUIETEST**0.5)
    noises = np.clip(fits, lows[:, None], highs[:, None]) ** 2
    # The misses' log likelihood, at the best multiple of each noise.
    losses = len(p) * (p @ np.log(noises) + np.log(p @ (roots**2 / noises) + 1e-300))
    losses[0] -= LEAST_GAIN * np.square(weights).mean()
    best, targets = losses.argmin(axis=0), np.arange(Y.shape[1])
    chosen = slopes(square, cross)[best, :, targets].T
    noise = Noise(chosen, levels - centre @ chosen, lows[best, targets], highs[best, targets])
    return noise, noises[best, :, targets].T
