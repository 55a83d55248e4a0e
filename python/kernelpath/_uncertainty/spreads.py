"""What an adaptive interval's width is proportional to: deviation x local noise x a stretch."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from sklearn.isotonic import isotonic_regression

from .. import _core
from .._kernels import Kernel
from .._typing import Floats, Indices, Points
from .evidence import NEW, Evidence

# The noise near a row is judged on this many held-out rows, and on this many more of average noise.
# Half or twice as many moved the interval score by under 1%.
NOISE_NEIGHBOURS, AVERAGE_ROWS = 64, 2
# The local noise is used only if it raises the misses' log likelihood by more than chance would.
LEAST_GAIN = 2
# Widths that differ by under this factor, on standardised features, find much the same neighbours.
UNEVEN = 4
# Real errors grow with novelty faster or slower than the process says. So the held-out rows are cut
# by their deviation into at most this many bands of at least these rows, and each band's widths are
# stretched by its mean quantile at these levels. One level alone jumps where outliers begin.
BANDS, BAND_ROWS, BAND_LEVELS = 5, 200, np.linspace(0.8, 0.98, 10)
# There and in the local noise, a miss counts as at most this many times the quantile at this level.
OUTLIER, LEVEL = 3, 0.9
# A band whose misses are all but 0 gets this share of the widest's stretch.
LEAST_STRETCH = 0.05
# Errors are skewed if the signs of these outermost shares of them are uneven, by between these many
# standard errors. Until then both sides share the residuals, and so have twice as many.
TAILS, SKEWED = (0.1, 0.3, 1), (2, 3)


class Spreads:
    """`scores` are the witnesses' misses, each over the spread that the other folds give it."""

    def __init__(
        self, kernel: Kernel, X: Points, evidence: Evidence, deviations: Floats, alphas: Floats
    ) -> None:
        self._alphas, self._excess = alphas, 1 / evidence.trained_share - 1
        self._X, folds = X, evidence.witness_folds
        sizes = abs(evidence.misses) / deviations
        self.weights = evidence.witness_weights / evidence.witness_weights.mean()
        self._sizes = capped(sizes, self.weights)
        # A fold's misses are related where it is a group. With only one fold, rows must serve.
        self._labels = folds if np.ptp(folds) else np.arange(len(folds))

        # Each target takes the mixture under which its misses are likeliest: of the mean noise,
        # and the local noise in each view.
        self._views = [kernel, *even_view(kernel, X)]
        self._mean = np.average(self._sizes, axis=0, weights=self.weights)
        noises = [
            self._mean + 0 * sizes,
            *(self._noise_by(v, X, self._labels) for v in self._views),
        ]
        alone = np.eye(len(noises))
        mixtures = np.array([(a + b) / 2 for a, b in combinations_with_replacement(alone, 2)])
        mixed = np.tensordot(mixtures, noises, 1)
        mixed[mixed == 0] = 1
        losses = self.weights @ (np.log(mixed) + self._sizes / mixed)
        losses[0] -= LEAST_GAIN * np.square(self.weights).mean()
        best = losses.argmin(axis=0)
        self._shares = mixtures[best].T

        scores = sizes / np.take_along_axis(mixed, best[None, None], axis=0)[0]
        self._bands = monotone(bands_of(deviations, scores, self.weights))
        self.scores = np.sign(evidence.misses) * scores / stretches(deviations, self._bands)
        self.skews = evidence.may_skew * skews_of(self.scores, self.weights, folds)

    def __call__(self, X: Points, means: Floats, deviations: Floats) -> Floats:
        labels, (of_mean, *shares) = np.full(X.shape[0], NEW), self._shares
        noise = of_mean * self._mean
        for share, view in zip(shares, self._views, strict=True):
            if share.any():
                noise = noise + share * self._noise_by(view, X, labels)
        # The bands are of the folds' deviations. Past the noise, a variance falls as 1 / rows.
        in_fold = deviations**2 + self._excess * np.maximum(deviations**2 - self._alphas, 0)
        return np.asarray(deviations * noise * stretches(np.sqrt(in_fold), self._bands))

    def _noise_by(self, view: Kernel, X: Points, labels: Indices) -> Floats:
        """The mean miss over deviation of the nearest witnesses. The r-th counts 1 / sqrt(r)."""
        diagonal, count = abs(view.operator(self._X).diagonal()), NOISE_NEIGHBOURS
        search = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1)), labels, self._labels
        nearest = _core.nearest_columns(view.operator(X, self._X), *search, False, count)[0]
        by_rank = np.arange(1, count + 1) ** -0.5
        totals = np.full((len(nearest), 1), AVERAGE_ROWS * by_rank.mean())
        sums = totals * self._mean
        for share, rows in zip(by_rank, nearest.T, strict=True):
            shares = np.where(rows < 0, 0, share * self.weights[rows])[:, None]
            sums, totals = sums + shares * self._sizes[rows], totals + shares
        return np.asarray(sums / totals)


def even_view(kernel: Kernel, X: Points) -> list[Kernel]:
    """The kernel with equal widths on standardised features, if that is another kernel.

    The noise may follow a feature that the mean does not, and that learned widths therefore ignore.
    """
    if not kernel.traits.frequencies or not isinstance(X, np.ndarray):
        return []
    with np.errstate(all="ignore"):
        gamma = 1 / (X.shape[1] * (X - X[0]).std(axis=0) ** kernel.traits.gamma_power)
        is_varied = np.isfinite(gamma) & (gamma > 0)
        ratios = (kernel.gamma / gamma)[is_varied]
    if not len(ratios) or ratios.max() <= UNEVEN * ratios.min():
        return []
    return [replace(kernel, gamma=np.where(is_varied, gamma, 0))]


def quantile(values: Floats, weights: Floats, level: Floats | float = LEVEL) -> Any:
    order = values.argsort()
    below = np.cumsum(weights[order])
    return values[order[np.searchsorted(below, level * below[-1])]]


def capped(sizes: Floats, weights: Floats) -> Floats:
    """So that a few outliers hardly move the local noise."""
    usual = np.array([quantile(own, weights) for own in sizes.T])
    return np.asarray(np.minimum(sizes, np.where(usual > 0, OUTLIER * usual, np.inf)))


def skews_of(scores: Floats, weights: Floats, folds: Indices) -> Floats:
    """For each target, from 0 to 1. That a group or a period misses as one is no skew."""
    ranks, evidence = np.argsort(-abs(scores), axis=0).argsort(axis=0), []
    folds = np.unique(folds, return_inverse=True)[1]
    for share in TAILS:
        signs = np.sign(scores) * weights[:, None] * (ranks < share * len(scores))
        sums = np.column_stack([np.bincount(folds, own) for own in signs.T])
        between = len(sums) ** 2 * sums.var(axis=0) / max(len(sums) - 1, 1)
        chance = np.sqrt(np.maximum(np.square(signs).sum(axis=0), between)) + 1e-300
        evidence.append(abs(sums.sum(axis=0)) / chance)
    return np.asarray(np.interp(np.max(evidence, axis=0), SKEWED, (0, 1)))


def bands_of(deviations: Floats, scores: Floats, weights: Floats) -> Floats:
    """With shape (k, 2, bands)."""
    pairs = zip(deviations.T, capped(scores, weights).T, strict=True)
    return np.array([_bands(*own, weights) for own in pairs])


def monotone(bands: Floats) -> Floats:
    """With stretches that only rise or only fall. Between deviations, a zigzag is chance."""
    found = bands.copy()
    for own in found[:, 1]:
        fits = np.array([isotonic_regression(own, increasing=way) for way in (True, False)])
        own[:] = fits[np.square(fits - own).sum(axis=1).argmin()]
    return found


def stretches(deviations: Floats, bands: Floats) -> Floats:
    pairs = zip(deviations.T, bands, strict=True)
    return np.column_stack([np.interp(own, *band) for own, band in pairs])


def _bands(deviations: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each band's median deviation, and its stretch."""
    rows, order = weights.sum() ** 2 / np.square(weights).sum(), deviations.argsort()
    count = int(np.clip(rows / BAND_ROWS, 1, BANDS))
    ends = np.searchsorted(np.cumsum(weights[order]), np.arange(1, count) / count * weights.sum())
    centres, widths = np.empty(count), np.empty(count)
    for b, band in enumerate(np.split(order, ends)):
        centres[b] = deviations[band[len(band) // 2]]
        widths[b] = quantile(scores[band], weights[band], BAND_LEVELS).mean()
    return centres, np.maximum(widths / (widths.max() or 1), LEAST_STRETCH)
