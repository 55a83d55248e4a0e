"""The posterior's deviation in the units of y."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._select.problem import power_of_two_scale
from .._sketches.blocks import sample
from .._typing import Floats, Indices, Points
from . import constants
from .evidence import NEW, Evidence
from .posterior import Posterior, Seen
from .spreads import Spreads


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
        own = self.unscaled(self.witnesses[rows], evidence.witness_folds[rows])
        # Dividing by the sample's own estimate of the mean square cancels the luck of the draw.
        shares = p[rows] / chances
        luck = (shares @ squares[rows] + 1e-300) / (p @ squares + 1e-300)
        return np.asarray(units * np.sqrt(shares @ (squares[rows] / own**2) / luck))

    @cached_property
    def spreads(self) -> Spreads:
        deviations = self.unscaled(self.witnesses, self.evidence.witness_folds)
        return Spreads(self.seen.kernel, self.witnesses, self.evidence, deviations)
