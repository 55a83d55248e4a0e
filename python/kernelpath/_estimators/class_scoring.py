"""How a classifier's held-out decision values are judged. All the classes share one score."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from .._select.problem import Fold, Problem
from .._select.scores import Score, held_out_mean
from .._typing import AnyArray, Floats
from .labels import log_probabilities, predicted_labels
from .scoring import ScorerScore, row_losses

# A row whose class has probability 0.999 counts as perfect. Without this the log loss of separable
# classes falls for ever, and the search has no end.
_CERTAIN = -np.log(0.999)

# Logits this large give probabilities of 0 and 1, to rounding.
_PERFECT_LOGIT = 40.0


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


class _Decisions(ClassifierMixin, BaseEstimator):
    """Stands in for the model: the X that it is given is its decision values."""

    def __init__(self, classes: AnyArray, logistic: bool) -> None:
        self.classes = self.classes_ = classes
        self.logistic = logistic

    def fit(self) -> None:
        """Scorers insist that this exists."""

    def decision_function(self, X: Floats) -> Floats:
        return X

    def predict(self, X: Floats) -> AnyArray:
        return predicted_labels(X, self.classes_)

    @available_if(lambda self: self.logistic)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Floats) -> Floats:
        return np.exp(log_probabilities(X))


class ClassScorerScore(ScorerScore):
    """A scikit-learn scorer, which sees the user's own labels."""

    joint = True

    def __init__(self, scoring: Any, classes: AnyArray, *, logistic: bool) -> None:
        super().__init__(scoring, _Decisions(classes, logistic))
        self._classes, self._logistic = classes, logistic

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        Y = problem.Y[fold.held_out]
        if problem.k == 1:
            Y, predictions = Y[:, 0], predictions[:, :, 0]
        perfect = _PERFECT_LOGIT * Y if self._logistic else Y
        try:
            losses = self.losses(fold, predicted_labels(Y, self._classes), perfect, predictions)
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
            raise ValueError('scoring needs probabilities, which need loss="logistic"') from None
        return losses[:, None]
