"""How accurate a replayed candidate has to be."""

from dataclasses import dataclass

import numpy as np

from .._typing import Floats
from .problem import Problem

# Searches up to this size are cheap, so they are run at the tight tolerance.
_SMALL = 2000

# The solver's error estimate is a bound over the whole spectrum. On held-out rows of real data it
# is two to four times the true error.
OVERESTIMATE = 3


def tight_tolerance(problem: Problem) -> float:
    return 1e-5 if problem.K.single_precision else 1e-8


def attainable(tol: float, steps: Floats) -> Floats:
    """`tol` plus the small matrix's rounding, which grows with top eigenvalue times time."""
    return np.asarray(tol + 4 * np.finfo(float).eps * steps)


@dataclass(frozen=True)
class Accuracy:
    """Limits on the solver's error in a search.

    With a `tol`, every row that is chosen or shown is within that share of the target's spread.
    Without one the limits are shares of the model's own statistical error. On real data a share of
    0.15 moved a fold's MSE by 0.3 to 1%.
    """

    tol: float | None

    # The shares for a row that needs no further replay, for one that may be chosen, for one that
    # may show the curve's trend, and for the model that is kept.
    SETTLED, EXACT, VISIBLE, KEPT = 0.02, 0.15, 0.7, 0.02

    @classmethod
    def of(cls, problem: Problem, tol: float | None) -> "Accuracy":
        return cls(tight_tolerance(problem) if tol is None and problem.n <= _SMALL else tol)

    def limit(self, share: float, statistical: Floats, spread: Floats, steps: Floats) -> Floats:
        """The allowed error for each row and target."""
        if self.tol is None:
            return np.broadcast_to(share * statistical + 1e-14 * spread, (len(steps), len(spread)))
        rounding = np.minimum(attainable(0, steps)[:, None] * spread, self.KEPT * statistical)
        # Rows that only show the trend are never reported, and to `tol` they would double the work.
        trend = self.KEPT * statistical if share == self.VISIBLE else 0
        return np.asarray(self.tol * spread + np.maximum(rounding, trend))

    @property
    def patience(self) -> float:
        """See Evidence. Looking further costs products, so a quick search looks less far."""
        return 2.7 if self.tol is None else 7.9

    @property
    def negligible(self) -> float:
        """The share of the target's spread below which an error is not worth improving."""
        return 1e-3 if self.tol is None else min(100 * self.tol, 1e-3)
