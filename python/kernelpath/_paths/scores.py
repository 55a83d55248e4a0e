"""How held-out predictions are judged."""

from abc import ABC, abstractmethod

import numpy as np

from .._typing import Floats
from .problem import Fit, Problem


class Score(ABC):
    """An error that is 0 for perfect predictions."""

    # Whether all the targets get one score, and so stop together.
    joint = False

    @abstractmethod
    def __call__(self, problem: Problem, fit: Fit, predictions: Floats) -> Floats:
        """Map scaled predictions of shape (candidates, rows, k) to errors (candidates, q)."""

    def units(self, problem: Problem) -> Floats | float:
        """What turns these errors into the user's units."""
        return 1.0

    def count(self, problem: Problem) -> int:
        return 1 if self.joint else problem.k


def held_out_mean(fit: Fit, values: Floats) -> Floats:
    """The weighted mean over the rows of (candidates, rows, q)."""
    weights = fit.held_out_weights / fit.held_out_weights.sum()
    return np.asarray(np.einsum("r,crq->cq", weights, values))


class MeanSquaredError(Score):
    def __call__(self, problem: Problem, fit: Fit, predictions: Floats) -> Floats:
        return held_out_mean(fit, np.square(predictions - problem.Y[fit.held_out]))

    def units(self, problem: Problem) -> Floats:
        return problem.scale**2
