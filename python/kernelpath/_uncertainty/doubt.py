"""The posterior's deviation in the units of y."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from .._select.problem import power_of_two_scale
from .._sketches.blocks import sample
from .._typing import Floats, Indices, Mask, Points
from .evidence import NEW, Evidence
from .posterior import ExactPosterior, Posterior, Seen
from .spreads import Spreads

# Targets with their own ridge each need a posterior. More than these are not kept between calls.
MOST_KEPT_POSTERIORS = 4
# Held-out rows that set the deviation's scale. Drawn by their squared misses, they give it to 2%.
SCALING_ROWS = 512


@dataclass
class Doubt(ABC):
    """Of a model that keeps its rows. Target j resembles ridge with alphas[j]."""

    seen: Seen
    witnesses: Points
    evidence: Evidence
    alphas: Floats

    _SCALING_ROWS: ClassVar[int] = SCALING_ROWS

    @abstractmethod
    def variances(self, X: Points) -> Floats:
        """Of a new observation of average weight, before the scale, with shape (rows, k)."""

    @abstractmethod
    def _witness_variances(self, rows: Indices) -> Floats:
        """Each as its own fold's model had it."""

    def covariances(self, X: Points) -> Iterator[tuple[Mask, Floats, float]]:
        """For some targets at a time: that of the process at X, and the noise's variance."""
        seen = self.seen.around(X)
        for alpha in np.unique(self.alphas):
            posterior = ExactPosterior(seen, alpha)
            yield self.alphas == alpha, posterior.covariance(X), float(posterior.noise_of(1.0))

    @cached_property
    def units(self) -> Floats:
        """The size in y of the process's own deviations, which a disagreement is set beside."""
        scales = self._scales_of(np.sqrt(self._scaling[2]))
        return np.where(scales > 0, scales, np.inf)

    @cached_property
    def scales(self) -> Floats:
        """The root mean square of the witnesses' misses, each over its own deviation."""
        rows, _, variances = self._scaling
        return self._scales_of(self._with_disagreements(variances, rows))

    @cached_property
    def spreads(self) -> Spreads:
        if not len(self.evidence.misses):
            raise ValueError(
                "adaptive=True needs to know which rows were held out, which a model that an older "
                "release stored does not: fit it again, or pass adaptive=False"
            )
        rows = np.arange(len(self.evidence.misses))
        deviations = self._with_disagreements(self._every_variance, rows)
        return Spreads(self.seen.kernel, self.witnesses, self.evidence, deviations, self.alphas)

    @cached_property
    def _every_variance(self) -> Floats:
        return self._witness_variances(np.arange(len(self.evidence.misses)))

    def _with_disagreements(self, variances: Floats, rows: Indices) -> Floats:
        gaps = self.evidence.disagreements
        return np.sqrt(variances if gaps is None else variances + (gaps[rows] / self.units) ** 2)

    @cached_property
    def _scaling(self) -> tuple[Indices, Floats, Floats]:
        """Some witnesses, their shares of the mean square miss, and their variances."""
        p, misses = self.evidence.witness_weights, self.evidence.misses
        p, squares = p / p.sum(), np.square(misses / power_of_two_scale(misses))
        importance = p * (0.1 + (squares / (p @ squares + 1e-300)).mean(axis=1))
        rows, chances = sample(importance, self._SCALING_ROWS, np.random.default_rng(0))
        # Dividing by the sample's own estimate of the mean square cancels the luck of the draw.
        shares = (p[rows] / chances)[:, None] * squares[rows]
        shares *= (p @ squares + 1e-300) / (shares.sum(axis=0) + 1e-300)
        if self.seen.trained is None:
            return rows, shares, self._witness_variances(rows)
        # Most of the work is then each fold's own posterior, which the spreads need too.
        return rows, shares, self._every_variance[rows]

    def _scales_of(self, deviations: Floats) -> Floats:
        squares = (self._scaling[1] / deviations**2).sum(axis=0)
        return np.asarray(power_of_two_scale(self.evidence.misses) * np.sqrt(squares))


@dataclass
class ExactDoubt(Doubt):
    unwitnessed: Callable[[Doubt], Floats]  # gives the scales without witnesses
    _posteriors: dict[float, Posterior] = field(default_factory=dict)

    def variances(self, X: Points) -> Floats:
        return self._variances(self._posterior, X, np.full(X.shape[0], NEW))

    @cached_property
    def scales(self) -> Floats:
        return super().scales if len(self.evidence.misses) else self.unwitnessed(self)

    def _posterior(self, alpha: float) -> Posterior:
        posterior = self._posteriors.get(alpha) or self.seen.posterior(alpha)
        if len(set(self.alphas)) <= MOST_KEPT_POSTERIORS:
            self._posteriors[alpha] = posterior
        return posterior

    def _variances(
        self, posterior_of: Callable[[float], Posterior], X: Points, folds: Indices
    ) -> Floats:
        variances = np.empty((X.shape[0], len(self.alphas)))
        for alpha in np.unique(self.alphas):
            posterior = posterior_of(alpha)
            own = posterior.variances(X, folds) + posterior.noise_of(1.0)
            variances[:, self.alphas == alpha] = own[:, None]
        return variances

    def _witness_variances(self, rows: Indices) -> Floats:
        X, folds = self.witnesses[rows], self.evidence.witness_folds[rows]
        if self.seen.trained is None:
            return self._variances(self._posterior, X, folds)
        variances = np.empty((len(rows), len(self.alphas)))
        for fold in np.unique(folds):
            own, posterior_of = np.flatnonzero(folds == fold), self.seen.by_fold(fold).posterior
            variances[own] = self._variances(posterior_of, X[own], np.full(len(own), NEW))
        return variances
