"""The posterior's deviation in the units of y."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._select.problem import power_of_two_scale
from .._sketches.blocks import sample
from .._typing import Floats, Indices, Points
from .evidence import NEW, Evidence
from .posterior import Posterior, Seen
from .spreads import Spreads

# Targets with their own ridge each need a posterior. More than these are not kept between calls.
MOST_KEPT_POSTERIORS = 4
# Held-out rows that set the deviation's scale. Drawn by their squared misses, they give it to 2%.
SCALING_ROWS = 512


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
        self.witnesses, self.evidence = witnesses, evidence
        self._posteriors: dict[float, Posterior] = {}

    def posterior(self, alpha: float) -> Posterior:
        posterior = self._posteriors.get(alpha) or self.seen.posterior(alpha)
        if len(set(self.alphas)) <= MOST_KEPT_POSTERIORS:
            self._posteriors[alpha] = posterior
        return posterior

    def variances(self, X: Points) -> Floats:
        """Of a new observation of average weight, before the scale, with shape (rows, k)."""
        return self._variances(self.posterior, X, np.full(X.shape[0], NEW))

    def _variances(
        self, posterior_of: Callable[[float], Posterior], X: Points, folds: Indices
    ) -> Floats:
        variances = np.empty((X.shape[0], len(self.alphas)))
        for alpha in np.unique(self.alphas):
            posterior = posterior_of(alpha)
            own = posterior.variances(X, folds) + posterior.noise_of(1.0)
            variances[:, self.alphas == alpha] = own[:, None]
        return variances

    def _witness_deviations(self, rows: Indices) -> Floats:
        """Each as its own fold's model had it."""
        X, folds = self.witnesses[rows], self.evidence.witness_folds[rows]
        if self.seen.trained is None:
            return np.sqrt(self._variances(self.posterior, X, folds))
        variances = np.empty((len(rows), len(self.alphas)))
        for fold in np.unique(folds):
            own, posterior_of = np.flatnonzero(folds == fold), self.seen.by_fold(fold).posterior
            variances[own] = self._variances(posterior_of, X[own], np.full(len(own), NEW))
        return np.sqrt(variances)

    @cached_property
    def scales(self) -> Floats:
        """The root mean square of the witnesses' misses, each over its own deviation."""
        evidence = self.evidence
        if not len(evidence.misses):
            return self._unwitnessed(self)
        p, units = evidence.witness_weights, power_of_two_scale(evidence.misses)
        p, squares = p / p.sum(), np.square(evidence.misses / units)
        importance = p * (0.1 + (squares / (p @ squares + 1e-300)).mean(axis=1))
        rows, chances = sample(importance, SCALING_ROWS, np.random.default_rng(0))
        own = self._witness_deviations(rows)
        # Dividing by the sample's own estimate of the mean square cancels the luck of the draw.
        shares = p[rows] / chances
        luck = (shares @ squares[rows] + 1e-300) / (p @ squares + 1e-300)
        return np.asarray(units * np.sqrt(shares @ (squares[rows] / own**2) / luck))

    @cached_property
    def spreads(self) -> Spreads:
        if not len(self.evidence.misses):
            raise ValueError(
                "adaptive=True needs to know which rows were held out, which a model that an older "
                "release stored does not: fit it again, or pass adaptive=False"
            )
        deviations = self._witness_deviations(np.arange(len(self.evidence.misses)))
        return Spreads(self.seen.kernel, self.witnesses, self.evidence, deviations, self.alphas)
