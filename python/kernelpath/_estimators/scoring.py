"""The fit's own loss or any scikit-learn scorer, applied to held-out predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer_names

from .._losses import automatic_delta, weighted_median
from .._select.problem import Fold, Problem
from .._select.scores import Score, held_out_mean
from .._typing import AnyArray, Floats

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


class _Echo(RegressorMixin, BaseEstimator):
    """Stands in for the model: the X that it is given is its predictions."""

    def fit(self) -> None:
        """Scorers insist that this exists."""

    def predict(self, X: Floats) -> Floats:
        return X


class ScorerScore(Score):
    """How far a scorer's value is below its value for perfect predictions."""

    def __init__(self, scoring: Any, stand_in: BaseEstimator | None = None) -> None:
        if not callable(scoring) and scoring not in get_scorer_names():
            raise ValueError(
                f"scoring={scoring!r} is unknown; use a callable or a name from "
                "sklearn.metrics.get_scorer_names()"
            )
        self._stand_in = _Echo() if stand_in is None else stand_in
        self._scorer: Callable[..., float] = check_scoring(self._stand_in, scoring)

    def losses(self, fold: Fold, truth: AnyArray, perfect: Floats, candidates: Floats) -> Floats:
        weights = fold.held_out_weights
        options = {} if (weights == weights[0]).all() else {"sample_weight": weights}
        values = np.array(
            [self._scorer(self._stand_in, one, truth, **options) for one in (perfect, *candidates)]
        )
        if not np.isfinite(values).all():
            raise ValueError("scoring returned NaN or infinity on a fold; use fewer, larger folds")
        return np.asarray(values[0] - values[1:])

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        truths, predictions = problem.targets[fold.held_out].T, predictions * problem.scale
        return np.column_stack(
            [self.losses(fold, y, y, predictions[:, :, j]) for j, y in enumerate(truths)]
        )
