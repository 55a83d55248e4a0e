"""The marginal likelihood of ridge's alpha, for a given kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._typing import Floats

# A few noisy rows can often be interpolated by chance. So an alpha well under the first of these
# must make them likelier by the exponential of the second.
QUIET_ALPHA, QUIET_COST = 1e-3, 2.0


def quietness(alpha: Any) -> tuple[Any, Any]:
    """-log of alpha's prior, and its derivative by log alpha."""
    share = QUIET_ALPHA / (QUIET_ALPHA + alpha)
    return QUIET_COST * share, -QUIET_COST * share * (1 - share)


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
        sizes = np.exp(np.log(variances).mean(axis=1))
        sizes *= np.maximum(times / self.longest, 1) ** 4  # steeper than any error falls
        sizes *= np.exp(2 / len(self.values) * quietness(len(self.values) / times)[0])
        return np.asarray(sizes[:, None] * (1 / variances @ self.squares) + 1e-300)
