"""Kernel classification in one pass."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.labels import check_labels
from .._online.classes import Classes
from .._online.stream import Stream
from .._typing import AnyArray
from .online import OnlineEstimator
from .outputs import Classifier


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

    _NO_PROBABILITIES = 'it needs loss="logistic"'

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        gamma: Any = "spread",
        degree: int = 3,
        coef0: float = 1.0,
        step: str | float = "auto",
        decay: float = 0.0,
        average: str | bool = "auto",
        horizon: int | None = None,
        fit_intercept: bool = True,
        forgetting: str | float = 0.0,
        n_components: int | None = None,
        sketch: str = "nystroem",
        centers: Any = None,
        shuffle: bool | str = "auto",
        random_state: Any = 0,
        loss: str = "squared",
        class_weight: Any = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.step = step
        self.decay = decay
        self.average = average
        self.horizon = horizon
        self.fit_intercept = fit_intercept
        self.forgetting = forgetting
        self.n_components = n_components
        self.sketch = sketch
        self.centers = centers
        self.shuffle = shuffle
        self.random_state = random_state
        self.loss = loss
        self.class_weight = class_weight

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
        stream = vars(self).get("_fit")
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
