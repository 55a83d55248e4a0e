"""What the classifiers make of their function's values."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .._typing import AnyArray, Floats
from .._validation import require_floats, require_shape
from .labels import Coding

STORED_UNCALIBRATED = "an older release stored this model without its calibration. Fit it again"


class _IfProbabilities:
    """A method that only a model with probabilities has. Unlike `available_if`, it says why not."""

    def __init__(self, method: Callable[..., Floats]) -> None:
        self._method = method
        update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, model: "Decisions | None", owner: type) -> Callable[..., Floats]:
        if model is not None and (reason := model._lack_of_probabilities):
            raise AttributeError(f"{self._method.__name__} is not available: {reason}")
        method: Callable[..., Floats] = self._method.__get__(model, owner)
        return method


class Decisions(ClassifierMixin):
    """Needs a `_coding`, and `_lack_of_probabilities`: a reason, or None if it has them."""

    _function_values: Callable[..., AnyArray]

    def decision_function(self, X: Any) -> Floats:
        """Return shape (n, classes), or (n,) for two classes, where positive means the second."""
        return self._function_values(X, self._coding.decisions)

    def predict(self, X: Any) -> AnyArray:
        """Return the label with the highest decision value, or for several labels a 0/1 matrix."""
        return self._function_values(X, self._coding.labels)

    @_IfProbabilities
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`. The predicted label has the highest."""
        return self._function_values(X, self._coding.probabilities)

    @_IfProbabilities
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which stays finite where that underflows."""
        return self._function_values(X, self._coding.log_probabilities)


class DecisionMixin(Decisions):
    """Needs `classes_`, and `_loss_in_use`: the fit's loss, or before a fit the argument."""

    @property
    def _coding(self) -> Coding:
        check_is_fitted(self)
        # A model of format 1 has neither attribute.
        fitted = vars(self).get("_fitted_classes", np.ones(len(self.classes_), bool))
        multilabel = vars(self).get("_multilabel", False)
        logistic = self._loss_in_use == "logistic"
        return Coding(self.classes_, fitted, multilabel, logistic, vars(self).get("_calibration"))

    @property
    def _lack_of_probabilities(self) -> str | None:
        return None if self._loss_in_use == "logistic" else 'it needs loss="logistic"'

    def _check_model(self) -> None:
        super()._check_model()
        coding = self._coding
        require_shape(self.classes_, "classes_", (max(len(coding.fitted), 2),))
        if coding.fitted.dtype != bool or coding.shape != self.dual_coef_.shape[1:]:
            raise ValueError(
                f"classes_ does not match dual_coef_, of shape {self.dual_coef_.shape}"
            )
        require_calibration(coding)


def require_calibration(coding: Coding) -> None:
    if (curves := coding.calibration) is not None:
        count = coding.shape[0] if coding.multilabel else 1
        require_floats(curves, "the calibration", (count, 2, max(curves.shape[-1], 2)))
        if (np.diff(curves) <= 0).any():
            raise ValueError("the calibration's knots and logits must rise")
