"""The posterior's deviation in the units of y, and the widths of adaptive intervals."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .. import _core
from .._select.problem import power_of_two_scale
from .._sketches.blocks import sample
from .._typing import Floats, Indices, Points
from . import constants
from .evidence import NEW, Evidence
from .posterior import Posterior, Seen


class Doubt:
    """Target j resembles ridge with alphas[j]. `unwitnessed` gives the scales without witnesses."""

    def __init__(
        self,
        seen: Seen,
        witnesses: Points,
        evidence: Evidence,
        alphas: Floats,
        unwitnessed: Callable[["Doubt"], Floats],
    ) -> None:
        self.seen, self.alphas, self._unwitnessed = seen, alphas, unwitnessed
        self._witnesses, self.evidence = witnesses, evidence
        self._posteriors: dict[float, Posterior] = {}

    def posterior(self, alpha: float) -> Posterior:
        posterior = self._posteriors.get(alpha) or self.seen.posterior(alpha)
        if len(set(self.alphas)) <= constants.MOST_KEPT_POSTERIORS:
            self._posteriors[alpha] = posterior
        return posterior

    def unscaled(self, X: Points, folds: Indices | None = None) -> Floats:
        """The deviation of a new observation of average weight, with shape (rows, k)."""
        folds = np.full(X.shape[0], NEW) if folds is None else folds
        deviations = np.empty((X.shape[0], len(self.alphas)))
        for alpha in np.unique(self.alphas):
            posterior = self.posterior(alpha)
            variances = posterior.variances(X, folds) + posterior.noise_of(1.0)
            deviations[:, self.alphas == alpha] = np.sqrt(variances)[:, None]
        return deviations

    def deviations(self, X: Points) -> Floats:
        return np.asarray(self.unscaled(X) * self._scales)

    @cached_property
    def _scales(self) -> Floats:
        """The root mean square of the witnesses' misses, each over its own deviation."""
        evidence = self.evidence
        if not len(evidence.misses):
            return self._unwitnessed(self)
        p, units = evidence.witness_weights, power_of_two_scale(evidence.misses)
        p, squares = p / p.sum(), np.square(evidence.misses / units)
        importance = p * (0.1 + (squares / (p @ squares + 1e-300)).mean(axis=1))
        rows, chances = sample(importance, constants.SCALING_ROWS, np.random.default_rng(0))
        own = self.unscaled(self._witnesses[rows], evidence.witness_folds[rows])
        # Dividing by the sample's own estimate of the mean square cancels the luck of the draw.
        shares = p[rows] / chances
        luck = (shares @ squares[rows] + 1e-300) / (p @ squares + 1e-300)
        return np.asarray(units * np.sqrt(shares @ (squares[rows] / own**2) / luck))

    def spreads(self, X: Points) -> Floats:
        """What an adaptive interval's width is proportional to: deviation times local noise."""
        return np.asarray(self.unscaled(X) * self._local_noise(X, np.full(X.shape[0], NEW)))

    @cached_property
    def scores(self) -> Floats:
        """The witnesses' misses, each over the spread that the other folds give it."""
        noise = self._local_noise(self._witnesses, self._witness_labels)
        return np.asarray(self._standardised / np.where(noise > 0, noise, 1))

    @cached_property
    def _standardised(self) -> Floats:
        deviations = self.unscaled(self._witnesses, self.evidence.witness_folds)
        return np.asarray(abs(self.evidence.misses) / deviations)

    @cached_property
    def _witness_labels(self) -> Indices:
        """A fold's misses are related where it is a group. With only one fold, rows must serve."""
        folds = self.evidence.witness_folds
        return folds if np.ptp(folds) else np.arange(len(folds))

    @cached_property
    def _witness_factors(self) -> Floats:
        diagonal = abs(self.seen.kernel.operator(self._witnesses).diagonal())
        return np.asarray(1 / np.sqrt(np.where(diagonal > 0, diagonal, 1)))

    def _local_noise(self, X: Points, labels: Indices) -> Floats:
        """The mean standardised miss of the nearest witnesses with another label."""
        K, sizes = self.seen.kernel.operator(X, self._witnesses), self._standardised
        search = K, self._witness_factors, labels, self._witness_labels
        nearest = _core.nearest_columns(*search, False, constants.NOISE_NEIGHBOURS)[0]
        weights = self.evidence.witness_weights / self.evidence.witness_weights.mean()
        totals = np.full((len(nearest), 1), float(constants.AVERAGE_ROWS))
        sums = totals * (weights @ sizes / len(weights))
        for rows in nearest.T:
            shares = np.where(rows < 0, 0, weights[rows])[:, None]
            sums, totals = sums + shares * sizes[rows], totals + shares
        return np.asarray(sums / totals)
