"""Kernel classification in one pass."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.labels import check_labels
from .._online.classes import Classes
from .._online.stream import Stream
from .._typing import AnyArray
from .base import fitted
from .online import OnlineEstimator
from .outputs import Classifier


@dataclass(kw_only=True, eq=False, repr=False)
class OnlineKernelClassifier(Classifier, OnlineEstimator, public=True):
    """A kernel classifier by stochastic approximation: each row is predicted, then learned once.

    Each class is a column of +-1 targets, and two classes need one column. Arguments and
    attributes that are not listed here are `OnlineKernelRegressor`'s.

    Parameters
    ----------
    loss : "squared" or "logistic"
        "logistic" is multinomial for three or more classes, and gives `predict_proba`. Candidates
        race by the log loss, or with "squared" by a squared hinge on the true class's margin.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights of each class. "balanced" divides by the class's share of
        the stream so far.

    Attributes
    ----------
    classes_ : array
        The sorted labels. One that has no weight in `fit` is never predicted.
    running_error_ : float
        The weighted share of rows, after the first, that were misclassified before being learned.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> model = kp.OnlineKernelClassifier(gamma=1.0)
    >>> for _ in range(5):
    ...     X = rng.normal(size=(100, 2))
    ...     y = np.where(np.hypot(*X.T) < 1, "inside", "outside")
    ...     model = model.partial_fit(X, y, classes=["inside", "outside"])
    >>> model.predict([[0.0, 0.0], [1.5, 0.0]]).tolist()
    ['inside', 'outside']
    """

    loss: str = "squared"
    class_weight: Any = None

    _NO_PROBABILITIES = 'it needs loss="logistic"'
    classes_ = fitted("classes.coding.classes")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "OnlineKernelClassifier":
        """Begin a new stream with these rows, in the order that `shuffle` gives.

        y holds the labels.
        """
        return self._fit_chunk(None, X, y, None, sample_weight, whole=True)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "OnlineKernelClassifier":
        """Learn more rows. If this fails or is interrupted, the model stays as it was.

        The first call needs `classes`: every label that the stream will have.
        """
        stream = self._kept
        if classes is not None:
            classes = np.unique(check_labels(classes, np.size(classes), "classes"))
            if stream and classes.tolist() != self.classes_.tolist():
                raise ValueError(f"classes is {classes}, but the stream began with {self.classes_}")
        elif stream is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        return self._fit_chunk(stream, X, y, classes, sample_weight)

    def _fit_chunk(
        self,
        stream: Stream | None,
        X: Any,
        y: Any,
        listed: AnyArray | None,
        weights: Any,
        whole: bool = False,
    ) -> "OnlineKernelClassifier":
        schema, X, weights = self._checked_chunk(stream, X, weights)
        y, are_balanced = check_labels(y, X.shape[0]), isinstance(self.class_weight, str)
        classes = stream and stream.classes
        classes = classes or Classes.first(y, weights, listed, self.class_weight, self.loss)
        classes, targets, weighted = classes.encoded(y, weights, are_balanced=are_balanced)
        if stream is None:
            if not weighted.any():
                raise ValueError("class_weight is 0 for every row of the first chunk")
            stream = self._begun(schema, X, targets, weights, classes, whole=whole)
        self._learn(replace(stream, classes=classes), X, targets, weighted, whole)
        return self

    def _will_have_probabilities(self) -> bool:
        return self.loss == "logistic"
