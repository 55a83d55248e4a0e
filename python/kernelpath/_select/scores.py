"""How held-out predictions are judged."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import _core
from .._typing import Floats

if TYPE_CHECKING:
    from .problem import Fold, Problem


class Score(ABC):
    """An error that is 0 for perfect predictions."""

    # Whether all the targets get one score, and so stop together.
    joint = False

    @abstractmethod
    def __call__(self, problem: "Problem", fold: "Fold", predictions: Floats) -> Floats:
        """Map scaled predictions of shape (candidates, rows, k) to errors (candidates, q)."""

    def reported(self, problem: "Problem", errors: Floats) -> tuple[Floats, Floats | float]:
        """The folds' errors as `path_` shows them, and the factor that gives the user's units."""
        return errors, 1.0


def held_out_mean(fold: "Fold", values: Floats) -> Floats:
    """The weighted mean over the rows of (candidates, rows, q)."""
    weights = fold.held_out_weights
    return np.asarray(np.einsum("r,crq->cq", weights / weights.sum(), values))


class RowScore(Score):
    """The mean of an error that each row has."""

    @abstractmethod
    def of_rows(self, problem: "Problem", fold: "Fold", predictions: Floats) -> Floats:
        """Of shape (candidates, rows, q)."""

    def __call__(self, problem: "Problem", fold: "Fold", predictions: Floats) -> Floats:
        return held_out_mean(fold, self.of_rows(problem, fold, predictions))


class MeanSquaredError(RowScore):
    def of_rows(self, problem: "Problem", fold: "Fold", predictions: Floats) -> Floats:
        return np.asarray(np.square(predictions - problem.Y[fold.held_out]))

    def reported(self, problem: "Problem", errors: Floats) -> tuple[Floats, Floats]:
        return errors, problem.scale**2


class Errors(NamedTuple):
    """Each candidate's mean errors for each target, and the problem's own score."""

    squared: Floats
    absolute: Floats
    score: Floats


def held_out_errors(problem: "Problem", fold: "Fold", predictions: Floats) -> Errors:
    Y, weights = problem.Y[fold.held_out], fold.held_out_weights
    squared, absolute = _core.summed_misses(as_columns(predictions), Y, weights / weights.sum())
    same = type(problem.score) is MeanSquaredError
    return Errors(squared, absolute, squared if same else problem.score(problem, fold, predictions))


def as_columns(predictions: Floats) -> Floats:
    """In the core's layout, which is a view of those that came from there."""
    return predictions.transpose(0, 2, 1).reshape(-1, predictions.shape[1]).T
