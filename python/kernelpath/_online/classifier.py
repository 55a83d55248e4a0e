"""Kernel classification in one pass."""

from typing import Any

import numpy as np

from .._estimators.decisions import DecisionMixin
from .._estimators.labels import (
    check_labels,
    class_factors,
    class_indices,
    signed_targets,
    weighted_classes,
)
from .._typing import AnyArray, Floats, Indices
from .._validation import check_choice, require_floats
from .base import OnlineModel

_STREAM_LOSSES = {"squared": "squared_classes", "logistic": "logistic"}


class OnlineKernelClassifier(DecisionMixin, OnlineModel):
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
        return self._fit_chunk(X, y, None, sample_weight, first=True, whole=True)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "OnlineKernelClassifier":
        """Learn more rows. If this fails or is interrupted, the model stays as it was.

        The first call needs `classes`: every label that the stream will have.
        """
        if classes is not None:
            classes = np.unique(check_labels(classes, np.size(classes), "classes"))
            if self._has_begun and classes.tolist() != self.classes_.tolist():
                raise ValueError(f"classes is {classes}, but the stream began with {self.classes_}")
        elif not self._has_begun:
            raise ValueError("classes must be passed on the first call to partial_fit")
        return self._fit_chunk(X, y, classes, sample_weight, first=not self._has_begun)

    def _fit_chunk(
        self,
        X: Any,
        y: Any,
        classes: AnyArray | None,
        weights: Any,
        first: bool,
        whole: bool = False,
    ) -> "OnlineKernelClassifier":
        with self._all_or_nothing():
            X, weights = self._check_chunk(X, weights, first)
            y = check_labels(y, X.shape[0])
            if first:
                self._begin_classes(y, weights, classes)
            fitted = self._fitted_labels
            indices = class_indices(y, fitted)
            if (unknown := (indices < 0) & (weights > 0)).any():
                raise ValueError(
                    f"y has labels that are not in classes, or that had no weight in fit: "
                    f"{np.unique(y[unknown])}"
                )
            targets = signed_targets(indices, len(fitted))
            weighted = self._weigh_classes(indices, weights)
            if first:
                if not weighted.any():
                    raise ValueError("class_weight is 0 for every row of the first chunk")
                loss = _STREAM_LOSSES[check_choice(self.loss, "loss", _STREAM_LOSSES)]
                self._begin(X, targets, weights, loss, whole=whole)
            self._learn(X, targets, weighted, whole)
        return self

    @property
    def _fitted_labels(self) -> AnyArray:
        return np.asarray(self.classes_[self._coding.fitted])

    def _begin_classes(self, y: AnyArray, weights: Floats, classes: AnyArray | None) -> None:
        if classes is None:
            self.classes_, self._fitted_classes = weighted_classes(y, weights)
        elif len(classes) < 2:
            raise ValueError("classes has only 1 class, and 2 are needed")
        else:
            self.classes_, self._fitted_classes = classes, np.ones(len(classes), bool)
        fitted = self._fitted_labels
        ones, labels = np.ones(len(fitted)), y if classes is None else classes
        self._class_factors = class_factors(self.class_weight, fitted, ones, labels)
        self._class_totals: Floats = 0 * ones

    def _weigh_classes(self, indices: Indices, weights: Floats) -> Floats:
        """The rows' weights times their classes', as those stand once each row has arrived."""
        with np.errstate(over="ignore", invalid="ignore"):
            if not isinstance(self.class_weight, str):
                return np.asarray(weights * self._class_factors[indices])
            arrivals = np.where(
                indices[:, None] == np.arange(len(self._class_totals)), weights[:, None], 0
            )
            totals = np.cumsum(np.vstack([self._class_totals, arrivals]), axis=0)[1:]
            self._class_totals = totals[-1].copy()
            mean_total = totals.sum(axis=1) / np.count_nonzero(totals, axis=1)
            own_total = totals[np.arange(len(indices)), indices]
            return np.where(weights > 0, weights / own_total * mean_total, 0)

    @property
    def _loss_in_use(self) -> Any:
        return self._settings["loss"] if self._has_begun else self.loss

    def _check_model(self) -> None:
        super()._check_model()
        require_floats(self._class_factors, "the class weights", self._fitted_labels.shape)
        require_floats(self._class_totals, "the class totals", self._fitted_labels.shape)
