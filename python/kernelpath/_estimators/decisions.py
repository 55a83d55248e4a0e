"""What the batch and online classifiers make of their function's values."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._typing import AnyArray, Floats
from .._validation import require_shape
from .labels import Coding


def _has_probabilities(model: "DecisionMixin") -> bool:
    if model._loss_in_use != "logistic":
        raise AttributeError('probabilities need a model that is fitted with loss="logistic"')
    return True


class DecisionMixin(ClassifierMixin):
    """Needs `classes_`, and `_loss_in_use`: the fit's loss, or before a fit the argument."""

    _function_values: Callable[..., AnyArray]

    @property
    def _coding(self) -> Coding:
        check_is_fitted(self)
        # A model of format 1 has neither attribute.
        fitted = vars(self).get("_fitted_classes", np.ones(len(self.classes_), bool))
        multilabel = vars(self).get("_multilabel", False)
        return Coding(self.classes_, fitted, multilabel, self._loss_in_use == "logistic")

    def decision_function(self, X: Any) -> Floats:
        """Return shape (n, classes), or (n,) for two classes, where positive means the second."""
        return self._function_values(X, self._coding.decisions)

    def predict(self, X: Any) -> AnyArray:
        """Return the label with the highest decision value, or for several labels a 0/1 matrix."""
        return self._function_values(X, self._coding.labels)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`. It needs loss="logistic"."""
        return np.exp(self._function_values(X, self._coding.log_probabilities))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which stays finite where that underflows."""
        return self._function_values(X, self._coding.log_probabilities)

    def _check_model(self) -> None:
        super()._check_model()
        coding = self._coding
        require_shape(self.classes_, "classes_", (max(len(coding.fitted), 2),))
        if coding.fitted.dtype != bool or coding.shape != self.dual_coef_.shape[1:]:
            raise ValueError(
                f"classes_ does not match dual_coef_, of shape {self.dual_coef_.shape}"
            )
