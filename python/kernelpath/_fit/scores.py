"""The loss of a fit, and the score that its held-out rows are judged by."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._data import Data
from .._data.targets import Targets
from .._losses import (
    HuberLoss,
    LogisticLoss,
    Loss,
    PoissonLoss,
    SquaredLoss,
    automatic_delta,
    weighted_median,
)
from .._select.problem import Fold, Problem
from .._select.scores import MeanSquaredError, RowScore, Score, as_columns, held_out_mean
from .._typing import Floats
from .._validation import check_choice
from .arguments import Arguments
from .class_scorers import ClassScorerScore
from .scorers import ScorerScore

REGRESSION_LOSSES = "squared", "huber", "poisson"

# A target is very far out past this many spreads from the median. Normal noise never is.
_FAR_OUT = 30

# A row whose class has probability 0.999 counts as perfect. Without this the log loss of separable
# classes falls for ever, and the search has no end.
_CERTAIN = -np.log(0.999)


def checked_loss(arguments: Arguments, data: Data) -> Loss:
    targets, coding = data.targets, data.targets.coding
    names = REGRESSION_LOSSES if coding is None else ("squared", "logistic")
    if (name := check_choice(arguments.given["loss"], "loss", names)) == "squared":
        return SquaredLoss()
    if name == "poisson":
        require_counts(targets)
        return PoissonLoss()
    if coding is not None:
        return LogisticLoss(2 if coding.multilabel else max(int(coding.fitted.sum()), 2))
    if (delta := arguments.read("huber_delta")) == "auto":
        return HuberLoss(automatic_delta(targets.Y, targets.weights / targets.weights.sum()))
    return HuberLoss(np.full(targets.Y.shape[1], delta))


def require_counts(targets: Targets) -> None:
    if len(rows := np.flatnonzero((targets.columns < 0).any(axis=1))):
        name, row = (
            ("y", rows[0]) if rows[0] < len(targets.y) else ("y_val", rows[0] - len(targets.y))
        )
        raise ValueError(f'loss="poisson" needs {name} >= 0, but row {row} is negative')
    if not (targets.weights @ (targets.Y > 0)).all():
        raise ValueError('loss="poisson" needs some y > 0 in each target')


def score_of(loss: Loss, scoring: object, data: Data) -> Score:
    """Each target has its own, and all the classes share one."""
    targets, coding = data.targets, data.targets.coding
    is_logistic = isinstance(loss, LogisticLoss)
    if scoring is not None and coding is not None:
        return ClassScorerScore(scoring, data, replace(coding, logistic=is_logistic))
    if scoring is not None:
        return ScorerScore(scoring, data)
    if coding is not None:
        score = LogScore() if is_logistic else MarginScore()
        return EachLabel(score) if coding.multilabel else score
    if isinstance(loss, HuberLoss):
        return HuberScore(targets.Y, targets.weights / targets.weights.sum(), loss.delta)
    return DevianceScore() if loss.has_log_link else MeanSquaredError()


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


class DevianceScore(Score):
    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        return held_out_mean(fold, row_losses(problem, fold, np.log(predictions)))

    def reported(self, problem: Problem, errors: Floats) -> tuple[Floats, Floats]:
        return errors, problem.loss_unit


class MarginScore(RowScore):
    """The squared hinge max(0, 1 - m)^2, where m is half of the true class's lead over the next.

    It is smooth where the error rate has steps, and unlike the squared error it ignores the classes
    that are far behind and the rows that are more than right. It stops growing at m = -1, where
    the row is wholly wrong: a few far rows with huge values must not outweigh all the others.
    """

    joint = True

    def of_rows(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        margins = _core.margins(as_columns(predictions), problem.Y[fold.held_out]).T
        return np.asarray(np.square(np.clip(1 - margins, 0, 2))[:, :, None])


class LogScore(Score):
    joint = True

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        losses = row_losses(problem, fold, predictions)[:, :, :1]
        return held_out_mean(fold, np.maximum(losses - _CERTAIN, 0))


class EachLabel(Score):
    """The mean over the labels of a score for two classes."""

    joint = True

    def __init__(self, score: Score) -> None:
        self._score = score

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        errors = [
            self._score(
                replace(problem, targets=problem.targets[:, [j]]), fold, predictions[..., [j]]
            )
            for j in range(problem.k)
        ]
        return np.asarray(np.mean(errors, axis=0))
