"""`scoring=` for a classifier. The scorer sees the user's own labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from .._data import Data
from .._models.coding import Coding
from .._select.problem import Fold, Problem
from .._typing import AnyArray, Floats
from .scorers import Candidate, ScorerScore, ranked

# Logits this large give probabilities of 0 and 1, to rounding.
_PERFECT_LOGIT = 40.0

_if_logistic: Callable[[Any], Any] = available_if(lambda model: model.coding.logistic)


class _Classifier(ClassifierMixin, Candidate):
    def __init__(self, coding: Coding) -> None:
        self.coding, self.classes_ = coding, coding.classes

    def decision_function(self, X: Any) -> Floats:
        return self.coding.decisions(self.at(X))

    def predict(self, X: Any) -> AnyArray:
        return self.coding.labels(self.at(X))

    @_if_logistic
    def predict_proba(self, X: Any) -> Floats:
        return self.coding.probabilities(self.at(X))

    @_if_logistic
    def predict_log_proba(self, X: Any) -> Floats:
        return self.coding.log_probabilities(self.at(X))


class ClassScorerScore(ScorerScore):
    joint = True

    def __init__(self, scoring: Any, data: Data, coding: Coding) -> None:
        super().__init__(scoring, data, _Classifier(coding))
        self._coding = coding

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        Y = problem.Y[fold.held_out]
        if problem.k == 1:
            Y, predictions = Y[:, 0], predictions[:, :, 0]
        perfect = _PERFECT_LOGIT * Y if self._coding.logistic else Y
        try:
            shortfalls = self.shortfalls(fold, self._coding.labels(Y), [perfect], predictions)
        except AttributeError as error:
            if "_proba" not in str(error):
                raise
            raise ValueError('scoring needs probabilities, which need loss="logistic"') from None
        return ranked(shortfalls, predictions - Y)[:, None]

    def _judge(self, fold: Fold, truth: AnyArray, perfect: Floats) -> Callable[[Floats], float]:
        """A score of probabilities needs every class, so a missing one gets a row of weight 0."""
        value, kept = super()._judge(fold, truth, perfect), np.flatnonzero(fold.held_out_weights)
        missing = np.setdiff1d(self._coding.classes, truth[kept])
        if self._coding.multilabel or not (len(missing) and self.takes_weights):
            return value
        if not np.isnan(value(perfect)):
            return value
        places = np.append(kept, np.full(len(missing), kept[0]))
        weights = np.append(fold.held_out_weights[kept], np.zeros(len(missing)))
        return self._on_rows(fold, places, np.append(truth[kept], missing), weights)
