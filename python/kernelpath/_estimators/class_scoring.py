"""How a classifier's held-out decision values are judged. All the classes share one score."""

import numpy as np

from .._select.problem import Fold, Problem
from .._select.scores import Score, held_out_mean
from .._typing import Floats
from .scoring import row_losses

# A row whose class has probability 0.999 counts as perfect. Without this the log loss of separable
# classes falls for ever, and the search has no end.
_CERTAIN = -np.log(0.999)


class MarginScore(Score):
    """The squared hinge max(0, 1 - m)^2, where m is half of the true class's lead over the next.

    It is smooth where the error rate has steps, and unlike the squared error it ignores the classes
    that are far behind and the rows that are more than right.
    """

    joint = True

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        Y = problem.Y[fold.held_out]
        if problem.k == 1:
            margins = (Y * predictions)[:, :, 0]
        else:
            own = predictions[:, np.arange(len(Y)), Y.argmax(axis=1)]
            margins = (own - predictions.max(axis=2, where=Y < 0, initial=-np.inf)) / 2
        return held_out_mean(fold, np.square(np.maximum(1 - margins, 0))[:, :, None])


class LogScore(Score):
    joint = True

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        losses = row_losses(problem, fold, predictions)[:, :, :1]
        return held_out_mean(fold, np.maximum(losses - _CERTAIN, 0))
