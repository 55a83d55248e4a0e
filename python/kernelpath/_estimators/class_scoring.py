"""How a classifier's held-out decision values are judged. All the classes share one score."""

import numpy as np

from .._select.problem import Fold, Problem
from .._select.scores import RowScore, Score, held_out_mean
from .._typing import Floats
from .scoring import row_losses

# A row whose class has probability 0.999 counts as perfect. Without this the log loss of separable
# classes falls for ever, and the search has no end.
_CERTAIN = -np.log(0.999)


class MarginScore(RowScore):
    """The squared hinge max(0, 1 - m)^2, where m is half of the true class's lead over the next.

    It is smooth where the error rate has steps, and unlike the squared error it ignores the classes
    that are far behind and the rows that are more than right. It stops growing at m = -1, where
    the row is wholly wrong: a few far rows with huge values must not outweigh all the others.
    """

    joint = True

    def of_rows(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        Y = problem.Y[fold.held_out]
        if problem.k == 1:
            margins = (Y * predictions)[:, :, 0]
        else:
            own = predictions[:, np.arange(len(Y)), Y.argmax(axis=1)]
            margins = (own - (predictions - np.where(Y < 0, 0, np.inf)).max(axis=2)) / 2
        return np.asarray(np.square(np.clip(1 - margins, 0, 2))[:, :, None])


class LogScore(Score):
    joint = True

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        losses = row_losses(problem, fold, predictions)[:, :, :1]
        return held_out_mean(fold, np.maximum(losses - _CERTAIN, 0))
