"""Kernel classification that is regularised by stopping early."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from .._losses import LogisticLoss, Loss, SquaredLoss
from .._select.result import Result
from .._select.scores import Score
from .._typing import AnyArray, Floats, Indices
from .._uncertainty.evidence import held_out_misses
from .._validation import check_choice, check_weights, computed
from .batch import KernelModel
from .calibration import calibration_curves
from .class_scorers import ClassScorerScore
from .class_scoring import LogScore, MarginScore
from .decisions import STORED_UNCALIBRATED, DecisionMixin
from .labels import (
    Coding,
    check_labels,
    class_factors,
    class_indices,
    signed_targets,
    weighted_classes,
)
from .multilabel import (
    EachLabel,
    check_indicators,
    combinations,
    is_multilabel,
    label_factors,
    row_factors,
)
from .scorers import HeldOut
from .settings import chooses_on_held_out_rows

# From labels to their targets of +-1, and to what multiplies their rows' weights.
Coder = Callable[[AnyArray], tuple[Floats, Floats]]


class KernelClassifier(DecisionMixin, KernelModel):
    """A kernel classifier, with the method and its stopping point chosen by cross-validation.

    Each class is a column of +-1 targets, and two classes need one column. The columns share every
    Gram product and stop together. Arguments that are not listed here are `KernelRegressor`'s.

    Parameters
    ----------
    loss : "squared" or "logistic"
        "squared" is the faster, and its `predict_proba` is calibrated on the held-out rows.
        "logistic" fits probabilities, and is multinomial for three or more classes. It takes the
        methods "ridge", "gd" and "nesterov". A search with method="auto" uses ridge, which is the
        fastest, or Nesterov with solver="direct".
    class_weight : dict or "balanced", optional
        Multiplies the sample weights of each class. "balanced" gives the classes equal totals.
        For a 0/1 matrix y the columns' factors multiply, and a list gives each column its own dict.
    cv : int, splitter or (train, test) index pairs
        A number gives shuffled folds, which respect `groups` or else are stratified.
    scoring : str or callable, optional
        A scikit-learn scorer that the folds are judged by. The default is a squared hinge on the
        margin between the true class and the next, or the log loss with loss="logistic".

    Attributes
    ----------
    classes_ : array
        The sorted labels. One whose rows all have a `sample_weight` of 0 is never predicted, and
        has no column in `dual_coef_`. For a 0/1 matrix y, the numbers of its columns.
    dual_coef_, intercept_, X_fit_
        The decision function is intercept_ + k(x, X_fit_) @ dual_coef_.
    method_, n_iter_, alpha_, effective_time_, path_
    kernel_, gamma_, step_, solver_, n_products_, coef_
        As in `KernelRegressor`, with one choice for all the classes.

    Examples
    --------
    >>> import kernelpath as kp
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = kp.KernelClassifier().fit(X, y)
    >>> model.predict(X[[0, 60, 120]]).tolist()
    [0, 1, 2]
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
    """

    def __init__(
        self,
        *,
        method: Any = "auto",
        n_iter: Any = "cv",
        alpha: Any = None,
        kernel: Any = "rbf",
        gamma: Any = "spread",
        degree: int = 3,
        coef0: float = 1.0,
        step: str | float = "auto",
        nu: float = 1.0,
        beta: float = 3.0,
        momentum: float = 0.9,
        fit_intercept: bool | str = True,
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
        """Fit labels y, of shape (n,), or a 0/1 matrix with a column for each label.

        `X_val` and `y_val` take the place of the folds.
        """
        self._fit(X, y, sample_weight, X_val, y_val, groups)
        return self

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        X_val: Any,
        y_val: Any,
        groups: Any,
        optimism: float | None = None,
    ) -> Result:
        with self._all_or_nothing(), ExitStack() as held:
            points = self._check_rows(X, held)
            y, sample_weight, y_val, groups = computed(y, sample_weight, y_val, groups)
            self._multilabel = is_multilabel(y)
            labels = (check_indicators if self._multilabel else check_labels)(y, points.shape[0])
            row_weights = check_weights(sample_weight, len(labels))
            encode = (self._label_coder if self._multilabel else self._class_coder)(
                labels, row_weights
            )
            targets, factors = encode(labels)
            with np.errstate(over="ignore"):
                weights = check_weights(row_weights * factors, len(labels))

            held_out, shares = HeldOut(X, y, points, 0, self.kernel == "precomputed"), None
            validation = self._check_validation_points(points, X_val, y_val, held)
            if validation is not None:
                more, shares = encode(self._validation_labels(y_val, validation.shape[0]))
                if not shares.any():
                    raise ValueError("y_val has only classes whose weight is 0")
                targets = np.concatenate([targets, more])
                held_out = HeldOut(X_val, y_val, validation, len(labels))
            loss, score = self._loss_and_score(held_out)
            stratifies = self._multilabel and not hasattr(self.cv, "split")
            result = self._fit_function(
                points,
                validation,
                targets,
                weights,
                split_on=combinations(labels) if stratifies else labels,
                groups=groups,
                loss=loss,
                score=score,
                validation_weights=shares,
                optimism=optimism,
            )
            if isinstance(score, ClassScorerScore):
                score.review(self.path_, row_weights if validation is None else None)
            self._calibration = None
            if result.held_out and isinstance(loss, SquaredLoss):
                misses, signs = held_out_misses(result), result.choice.path.problem.targets
                self._calibration = calibration_curves(
                    misses, signs, is_multilabel=self._multilabel
                )
        return result

    def _class_coder(self, y: AnyArray, weights: Floats) -> Coder:
        self.classes_, self._fitted_classes = weighted_classes(y, weights)
        fitted = self.classes_[self._fitted_classes]
        totals = np.bincount(class_indices(y, fitted)[weights > 0], weights[weights > 0]).astype(
            float
        )
        factors = np.append(class_factors(self.class_weight, fitted, totals, y), 0)
        searches = chooses_on_held_out_rows(self.n_iter, self.alpha, self.gamma, self.kernel)
        is_heavy = searches and not self._wants_sketch

        def encode(labels: AnyArray) -> tuple[Floats, Floats]:
            indices = class_indices(labels, fitted)  # -1, and so a factor of 0, for the others
            return signed_targets(indices, len(fitted), is_heavy=is_heavy), factors[indices]

        return encode

    def _label_coder(self, Y: Indices, weights: Floats) -> Coder:
        self.classes_, self._fitted_classes = np.arange(Y.shape[1]), np.ones(Y.shape[1], bool)
        factors = label_factors(self.class_weight, Y, weights)
        return lambda labels: (2.0 * labels - 1, row_factors(factors, labels))

    def _validation_labels(self, y_val: Any, rows: int) -> AnyArray:
        if self._multilabel:
            labels = check_indicators(y_val, rows, "y_val")
            if labels.shape[1:] != self.classes_.shape:
                raise ValueError(
                    f"y_val has shape {labels.shape}, but y has {len(self.classes_)} labels"
                )
            return labels
        labels = check_labels(y_val, rows, "y_val")
        if (unknown := class_indices(labels, self.classes_) < 0).any():
            raise ValueError(f"y_val has labels that y lacks: {np.unique(labels[unknown])}")
        return labels

    def _loss_and_score(self, held_out: HeldOut) -> tuple[Loss, Score]:
        logistic = check_choice(self.loss, "loss", ("squared", "logistic")) == "logistic"
        coding = Coding(self.classes_, self._fitted_classes, self._multilabel, logistic)
        count = 2 if self._multilabel else max(int(coding.fitted.sum()), 2)
        loss = LogisticLoss(count) if logistic else SquaredLoss()
        if self.scoring is not None:
            return loss, ClassScorerScore(self.scoring, held_out, coding)
        score = LogScore() if logistic else MarginScore()
        return loss, EachLabel(score) if self._multilabel else score

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _loss_in_use(self) -> Any:
        return self._recipe["loss"]["name"] if hasattr(self, "_recipe") else self.loss

    @property
    def _lack_of_probabilities(self) -> str | None:
        if self._loss_in_use == "logistic" or vars(self).get("_calibration") is not None:
            return None
        if not hasattr(self, "path_"):  # before a fit, the arguments tell whether it makes folds
            if chooses_on_held_out_rows(self.n_iter, self.alpha, self.gamma, self.kernel):
                return None
        elif self.path_.validation_error is not None and self.path_.criterion is None:
            return STORED_UNCALIBRATED
        return (
            "with the squared loss it is calibrated on held-out rows, and this model has none. "
            'Use n_iter="cv" and no alpha, or pass X_val and y_val, or use loss="logistic"'
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        predicted, y, sample_weight = computed(self.predict(X), y, sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the decision values at each row of `path_`. This costs about as much as a fit."""
        return self._staged_function_values(X, self._coding.decisions)

    def staged_predict(self, X: Any) -> Iterator[AnyArray]:
        """Yield the labels at each row of `path_`. This costs about as much as a fit."""
        return self._staged_function_values(X, self._coding.labels)
