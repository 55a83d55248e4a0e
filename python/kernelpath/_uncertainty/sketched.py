"""A sketch's doubt, from a `Summary` that holds no row. `summarising` makes one in the fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._kernels import Kernel
from .._sketches.blocks import blocks
from .._sketches.features import FeatureMap, Fourier
from .._typing import Floats, Mask, Points
from .._validation import require_floats
from .linear import Design, LinearPosterior, some_of
from .noise import Noise
from .spreads import stretches

# Targets share a posterior where their ridges are within this factor of its own.
_SHARED_RIDGE = 2


@dataclass(frozen=True)
class Summary:
    """The fields are part of the stored format. Weights are in units of the mean weight."""

    size: int  # of the features that the posterior uses
    sums: Floats  # the lower triangle of F' W F, row after row
    alphas: Floats  # (k,): the ridge that each target's model resembles
    usual: Floats  # (k,): the median of what the features miss
    scales: Floats  # (k,)
    # For adaptive intervals, if rows were held out:
    views: list[dict[str, Any]] | None = None  # the noise's features: see `viewed`
    noise: list[Floats] | None = None  # a `Noise`
    bands: Floats | None = None  # (2, k, 2, bands): the stretches by prediction and by deviation
    scores: Floats | None = None  # (count, k): each target's misses over their spreads, sorted
    skews: Floats | float = 0.0  # (k,): see `skews_of`


class SketchDoubt:
    """It answers as a `Doubt` does."""

    def __init__(self, summary: Summary, sketch: FeatureMap, kernel: Kernel, is_free: bool) -> None:
        self._summary, self._sketch, self._kernel, self._is_free = summary, sketch, kernel, is_free
        self.scales, self._features = summary.scales, some_of(sketch, summary.size, kernel)
        self.units = np.where(self.scales > 0, self.scales, np.inf)
        sums = np.zeros((summary.size + is_free,) * 2)
        sums[np.tri(len(sums), dtype=bool)] = summary.sums
        self._posteriors = list(posteriors(sums, summary.size, summary.alphas))

    def variances(self, X: Points) -> Floats:
        summary = self._summary
        parts = np.empty((2, X.shape[0], len(summary.alphas)))
        for rows, block in blocks(X, summary.size, self._kernel):
            design = Design(self._features, block, self._is_free)
            for targets, posterior in self._posteriors:
                parts[:, rows, targets] = posterior.parts(design)[..., None]
        return variances(parts, summary.alphas, summary.usual)

    def covariances(self, X: Points) -> Iterator[tuple[Mask, Floats, float]]:
        design, K = Design(self._features, X, self._is_free), self._kernel.operator(X).entries()
        for targets, posterior in self._posteriors:
            covariance = posterior.covariance(design, K)
            for j in np.flatnonzero(targets):
                yield np.arange(len(targets)) == j, covariance, float(self._summary.alphas[j])

    @cached_property
    def spreads(self) -> "SketchSpreads":
        return SketchSpreads(self._summary, self._sketch, self._kernel)


class SketchSpreads:
    """It answers as `Spreads` do."""

    def __init__(self, summary: Any, sketch: FeatureMap, kernel: Kernel) -> None:
        self.scores, self.weights = summary.scores, np.ones(len(summary.scores))
        self.skews = summary.skews
        self._noise, self._bands, self._kernel = Noise(*summary.noise), summary.bands, kernel
        self._views = [viewed(sketch, kernel, **view) for view in summary.views]

    def __call__(self, X: Points, means: Floats, deviations: Floats) -> Floats:
        noises = np.empty_like(deviations)
        for rows, block in blocks(X, len(self._noise.slopes), self._kernel):
            noises[rows] = self._noise(np.hstack([view.transform(block) for view in self._views]))
        by_level, by_deviation = map(stretches, (means, deviations), self._bands)
        return np.asarray(deviations * by_level * noises * by_deviation)


def posteriors(sums: Floats, size: int, alphas: Floats) -> Iterator[tuple[Mask, LinearPosterior]]:
    """Each with the targets that it serves."""
    levels = np.rint(np.log(alphas / alphas.min()) / np.log(_SHARED_RIDGE**2))
    for level in np.unique(levels):
        alpha = alphas.min() * _SHARED_RIDGE ** (2 * level)
        yield levels == level, LinearPosterior(sums, size, alpha)


def variances(parts: Floats, alphas: Floats, usual: Floats) -> Floats:
    """Of a new observation. What the features usually miss disturbs the model even at a centre."""
    return np.asarray(alphas + parts[0] + np.maximum(parts[1], usual))


def viewed(
    sketch: FeatureMap, kernel: Kernel, size: int, gamma: Floats | None = None, waves: Any = None
) -> FeatureMap:
    """Some of the sketch's features, its centres under another `gamma`, or other `waves`."""
    if waves is not None:
        return Fourier(**waves)
    return some_of(sketch, size, kernel if gamma is None else replace(kernel, gamma=gamma))


def require_summary(stored: dict[str, Any], is_free: bool, features: int, targets: int) -> None:
    summary = Summary(**stored)
    if not 1 <= summary.size <= features:
        raise ValueError(f"the deviation cannot use {summary.size} of {features} features")
    side = summary.size + is_free
    require_floats(summary.sums, "the features' sums", (side * (side + 1) // 2,))
    for name in ("alphas", "usual", "scales"):
        require_floats(stored[name], f"the deviation's {name}", (targets,))
    if summary.scores is not None:
        require_floats(summary.scores, "the held-out scores", (len(summary.scores), targets))
        require_floats(summary.skews, "the skews", np.shape(summary.skews) and (targets,))
        slopes, *others = Noise(*stored["noise"])
        count = sum(view["size"] for view in stored["views"])
        require_floats(slopes, "the noise's slopes", (count, targets))
        require_floats(np.array(others), "the noise's levels", (3, targets))
        require_floats(summary.bands, "the bands", (2, targets, 2, stored["bands"].shape[-1]))
