"""Kernel classification that is regularised by stopping early."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from .._losses import LogisticLoss, Loss, SquaredLoss
from .._select.scores import Score
from .._typing import AnyArray, Floats, Indices
from .._validation import check_choice, check_weights, computed
from .batch import KernelModel
from .class_scoring import ClassScorerScore, LogScore, MarginScore
from .decisions import DecisionMixin
from .labels import (
    check_labels,
    class_factors,
    class_indices,
    predicted_labels,
    signed_targets,
)


class KernelClassifier(DecisionMixin, KernelModel):
    """A kernel classifier, with the method and its stopping point chosen by cross-validation.

    Each class is a column of +-1 targets, and two classes need one column. The columns share every
    Gram product and stop together. Arguments that are not listed here are `KernelRegressor`'s.

    Parameters
    ----------
    loss : "squared" or "logistic"
        "squared" is the faster. "logistic" is multinomial for three or more classes, and gives
        `predict_proba`. It runs "gd" or "nesterov" on the direct solver.
    class_weight : dict or "balanced", optional
        Multiplies the sample weights of each class. "balanced" gives the classes equal totals.
    cv : int, splitter or (train, test) index pairs
        A number gives shuffled folds, which respect `groups` or else are stratified.
    scoring : str or callable, optional
        A scikit-learn scorer that the folds are judged by. The default is a squared hinge on the
        margin between the true class and the next, or the log loss with loss="logistic".

    Attributes
    ----------
    classes_ : array
        The sorted labels. One whose rows all have a `sample_weight` of 0 is left out.
    dual_coef_, intercept_, X_fit_
        The decision function is intercept_ + k(x, X_fit_) @ dual_coef_.
    method_, n_iter_, alpha_, effective_time_, gamma_, step_, n_products_, path_
        As in `KernelRegressor`, with one choice for all the classes.
    """

    def __init__(
        self,
        *,
        method: Any = "auto",
        n_iter: Any = "cv",
        alpha: Any = None,
        kernel: Any = "rbf",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        step: str | float = "auto",
        nu: float = 1.0,
        beta: float = 3.0,
        momentum: float = 0.9,
        fit_intercept: bool = True,
        loss: str = "squared",
        class_weight: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        noise_std: float | None = None,
        rkhs_norm: float = 1.0,
        solver: str = "auto",
        tol: float | None = None,
        max_products: int | None = None,
        n_components: int | None = None,
        sketch: str = "nystroem",
        centers: Any = None,
        storage: str = "auto",
        backend: str = "cpu",
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.n_iter = n_iter
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.step = step
        self.nu = nu
        self.beta = beta
        self.momentum = momentum
        self.fit_intercept = fit_intercept
        self.loss = loss
        self.class_weight = class_weight
        self.cv = cv
        self.scoring = scoring
        self.noise_std = noise_std
        self.rkhs_norm = rkhs_norm
        self.solver = solver
        self.tol = tol
        self.max_products = max_products
        self.n_components = n_components
        self.sketch = sketch
        self.centers = centers
        self.storage = storage
        self.backend = backend
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> "KernelClassifier":
        """Fit labels y, of shape (n,). `X_val` and `y_val` take the place of the folds."""
        with self._all_or_nothing(), ExitStack() as held:
            X = self._check_rows(X, held)
            y, sample_weight, y_val, groups = computed(y, sample_weight, y_val, groups)
            y = check_labels(y, X.shape[0])
            weights = check_weights(sample_weight, len(y))
            self.classes_ = classes = np.unique(y[weights > 0])
            if len(classes) < 2:
                raise ValueError("y has only 1 class of positive weight, and 2 are needed")
            indices = class_indices(y, classes)
            totals = np.bincount(indices[weights > 0], weights[weights > 0]).astype(float)
            factors = class_factors(self.class_weight, classes, totals, y)
            with np.errstate(over="ignore"):
                weights = check_weights(weights * factors[indices], len(y))

            X_val, validation_weights = self._check_validation_points(X, X_val, y_val, held), None
            if X_val is not None:
                held_out = self._validation_indices(y_val, X_val.shape[0], factors)
                indices, validation_weights = np.concatenate([indices, held_out]), factors[held_out]
            loss, score = self._loss_and_score()
            self._fit_function(
                X,
                X_val,
                signed_targets(indices, len(classes)),
                weights,
                split_on=y,
                groups=groups,
                loss=loss,
                score=score,
                validation_weights=validation_weights,
            )
        return self

    def _validation_indices(self, y_val: Any, rows: int, factors: Floats) -> Indices:
        labels = check_labels(y_val, rows, "y_val")
        indices = class_indices(labels, self.classes_)
        if indices.min() < 0:
            raise ValueError(f"y_val has labels that y lacks: {np.unique(labels[indices < 0])}")
        if not factors[indices].any():
            raise ValueError("y_val has only classes whose class_weight is 0")
        return indices

    def _loss_and_score(self) -> tuple[Loss, Score]:
        logistic = check_choice(self.loss, "loss", ("squared", "logistic")) == "logistic"
        loss = LogisticLoss(len(self.classes_)) if logistic else SquaredLoss()
        if self.scoring is not None:
            return loss, ClassScorerScore(self.scoring, self.classes_, logistic=logistic)
        return loss, LogScore() if logistic else MarginScore()

    @property
    def _loss_in_use(self) -> Any:
        return self._recipe["loss"]["name"] if hasattr(self, "_recipe") else self.loss

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        predicted, y, sample_weight = computed(self.predict(X), y, sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the decision values at each row of `path_`. This costs about as much as a fit."""
        return self._staged_function_values(X)

    def staged_predict(self, X: Any) -> Iterator[AnyArray]:
        """Yield the labels at each row of `path_`. This costs about as much as a fit."""
        check_is_fitted(self)
        return self._staged_function_values(X, partial(predicted_labels, classes=self.classes_))
