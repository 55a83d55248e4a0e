"""The fit's own loss, applied to held-out predictions."""

import numpy as np

from .._losses import automatic_delta, weighted_median
from .._select.problem import Fold, Problem
from .._select.scores import Score, held_out_mean
from .._typing import Floats

# A target is very far out past this many spreads from the median. Normal noise never is.
_FAR_OUT = 30


def row_losses(problem: Problem, fold: Fold, predictions: Floats) -> Floats:
    """The problem's loss at each entry of (candidates, rows, k)."""
    loss, Y = problem.loss.native(problem.scale), problem.Y[fold.held_out]
    return np.array([loss.value(Y, candidate) for candidate in predictions])


class HuberScore(Score):
    """The mean Huber loss, less the `excess` of targets that lie very far out.

    The excess is the same for every candidate, so it moves no minimum. But a search ends when its
    gains are a small share of the error, and one wild target would make every gain look small.
    """

    def __init__(self, Y: Floats, p: Floats, delta: Floats) -> None:
        self._centre, self._delta = weighted_median(Y, p), delta
        self._spread = np.maximum(delta, automatic_delta(Y, p))

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        return held_out_mean(fold, row_losses(problem, fold, predictions)) - self.excess(
            problem, fold
        )

    def excess(self, problem: Problem, fold: Fold) -> Floats:
        """What each target's loss gains, at a slope of 2 delta, past _FAR_OUT spreads."""
        distances = np.abs(problem.Y[fold.held_out] - self._centre / problem.scale)
        with np.errstate(over="ignore"):
            beyond = np.maximum(distances - _FAR_OUT * self._spread / problem.scale, 0)
        return np.asarray(2 * held_out_mean(fold, beyond[None])[0] * self._delta / problem.scale)

    def reported(self, problem: Problem, errors: Floats) -> tuple[Floats, Floats]:
        excess = [self.excess(problem, problem.folds[f]) for f in problem.judged]
        return errors + excess, problem.scale**2
