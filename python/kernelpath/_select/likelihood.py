"""The marginal likelihood of ridge's alpha, for a given kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._typing import Floats


@dataclass(frozen=True)
class RidgeLikelihood:
    values: Floats  # the eigenvalues of K diag(p)
    squares: Floats  # (values, k): of the targets along the eigenvectors
    longest: float  # the effective time past which rounding blurs it

    def excess(self, times: Floats) -> Floats:
        """For each time and target, (highest likelihood / its own)^(2 / n).

        That is the factor on a squared error which would make n normal misses as much less likely.
        """
        return np.asarray(self._errors(times) / self._least)

    def training_errors(self, time: float) -> Floats:
        return np.asarray((1 + time * self.values) ** -2 @ self.squares)

    @cached_property
    def _least(self) -> Floats:
        return np.asarray(self._errors(np.geomspace(1 / self.longest, self.longest, 160)).min(0))

    def _errors(self, times: Floats) -> Floats:
        variances = 1 + np.minimum(times, self.longest)[:, None] * self.values
        sizes = np.exp(np.log(variances).mean(axis=1)) * np.maximum(times / self.longest, 1)
        return np.asarray(sizes[:, None] * (1 / variances @ self.squares) + 1e-300)
