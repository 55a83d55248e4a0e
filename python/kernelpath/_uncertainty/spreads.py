"""What an adaptive interval's width is proportional to: deviation x local noise x a stretch."""

import numpy as np

from .. import _core
from .._kernels import Kernel
from .._typing import Floats, Indices, Points
from . import constants
from .evidence import NEW, Evidence


class Spreads:
    """`scores` are the witnesses' misses, each over the spread that the other folds give it."""

    def __init__(self, kernel: Kernel, X: Points, evidence: Evidence, deviations: Floats) -> None:
        self._kernel, self._X, folds = kernel, X, evidence.witness_folds
        self._sizes = abs(evidence.misses) / deviations
        self.weights = evidence.witness_weights / evidence.witness_weights.mean()
        # A fold's misses are related where it is a group. With only one fold, rows must serve.
        self._labels = folds if np.ptp(folds) else np.arange(len(folds))
        diagonal = abs(kernel.operator(X).diagonal())
        self._factors = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))

        noise = self._local_noise(X, self._labels)
        scores = self._sizes / np.where(noise > 0, noise, 1)
        self._bands = [_bands(*own, self.weights) for own in zip(deviations.T, scores.T, strict=True)]
        self.scores = scores / self._stretches(deviations)

    def __call__(self, X: Points, deviations: Floats) -> Floats:
        noise = self._local_noise(X, np.full(X.shape[0], NEW))
        return np.asarray(deviations * noise * self._stretches(deviations))

    def _stretches(self, deviations: Floats) -> Floats:
        pairs = zip(deviations.T, self._bands, strict=True)
        return np.column_stack([np.interp(own, *bands) for own, bands in pairs])

    def _local_noise(self, X: Points, labels: Indices) -> Floats:
        """The mean miss over deviation of the nearest witnesses. The r-th counts 1 / sqrt(r)."""
        count, search = constants.NOISE_NEIGHBOURS, (self._factors, labels, self._labels)
        nearest = _core.nearest_columns(self._kernel.operator(X, self._X), *search, False, count)[0]
        by_rank = np.arange(1, count + 1) ** -0.5
        totals = np.full((len(nearest), 1), constants.AVERAGE_ROWS * by_rank.mean())
        sums = totals * np.average(self._sizes, axis=0, weights=self.weights)
        for share, rows in zip(by_rank, nearest.T, strict=True):
            shares = np.where(rows < 0, 0, share * self.weights[rows])[:, None]
            sums, totals = sums + shares * self._sizes[rows], totals + shares
        return np.asarray(sums / totals)


def _bands(deviations: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each band's median deviation, and its stretch."""
    rows = weights.sum() ** 2 / np.square(weights).sum()
    count, order = int(np.clip(rows / constants.BAND_ROWS, 1, constants.BANDS)), deviations.argsort()
    ends = np.searchsorted(np.cumsum(weights[order]), np.arange(1, count) / count * weights.sum())
    centres, stretches = [], []
    for band in np.split(order, ends):
        centres.append(deviations[band[len(band) // 2]])
        band = band[scores[band].argsort()]
        below = np.cumsum(weights[band])
        stretches.append(scores[band[np.searchsorted(below, constants.BAND_LEVEL * below[-1])]])
    return np.array(centres), np.maximum(stretches / (np.max(stretches) or 1), constants.LEAST_STRETCH)
