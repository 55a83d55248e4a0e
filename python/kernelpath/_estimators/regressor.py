"""Kernel regression that is regularised by stopping early."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from .._losses import HuberLoss, Loss, SquaredLoss, automatic_delta
from .._select.result import Result
from .._select.scores import MeanSquaredError, Score
from .._sketches.reduction import MOST_HELD_OUT
from .._typing import Floats, Rows
from .._uncertainty.evidence import Evidence, Misses, held_out_misses, require_evidence
from .._uncertainty.sketched import require_summary
from .._uncertainty.summarising import summarised
from .._validation import (
    check_choice,
    check_number,
    check_targets,
    check_weights,
    computed,
)
from .batch import KernelModel
from .copies import count_copies, originals
from .folds import are_random
from .intervals import held_out_residuals, require_residuals
from .scorers import HeldOut, ScorerScore
from .scoring import HuberScore
from .uncertain import UncertainModel, UncertainRegressor


class KernelRegressor(UncertainRegressor, UncertainModel, KernelModel):
    """Kernel least squares, with the method and its stopping point chosen by cross-validation.

    Parameters
    ----------
    method : "auto", "gd", "heavy_ball", "nu", "nesterov" or "ridge"
        "auto" lets the rule choose among all but heavy-ball. With a numeric `n_iter` it is "gd".
    n_iter : int, "cv", "gcv", "discrepancy" or "rademacher"
        The number of iterations, or the rule that picks it.
    alpha : float, optional
        Fixes ridge's strength, as in `KernelRidge`, and nothing is searched.
        `method`, `n_iter` and `alpha` also take a value for each target.
    kernel, degree, coef0
        See `Gram`. kernel="auto" chooses among "matern12", "laplacian", "matern32" and "rbf".
    gamma : float, (d,) array, "spread", "scale", "cv" or "learn"
        "scale" is 1 / (d var(X)), or 1 / (d std(X)) for "laplacian". "spread" is that number where
        the columns are alike, and otherwise suits each column's own spread. "cv" searches from
        there. "learn" finds a gamma for each feature, on blocks of a few hundred rows.
    step : "auto", "bound" or float
        See `gradient_descent`.
    nu, beta, momentum : float
        The parameters of the nu-method, Nesterov and heavy-ball.
    fit_intercept : bool or "free"
        True fits the best constant first. "free" fits a constant together with the model, with no
        penalty, and is what True means for a kernel that holds no constant, such as "linear".
    loss : "squared" or "huber"
        "huber" resists outliers in y. It takes the methods "ridge", "gd" and "nesterov". A search
        with method="auto" uses ridge, which is the fastest, or Nesterov with solver="direct".
    huber_delta : "auto" or float
        The residual, in the units of y, past which Huber's loss grows linearly. "auto" is 1.345
        standard deviations of each target, estimated from its median absolute deviation.
    cv : int, splitter or (train, test) index pairs
        A number gives shuffled folds, which keep `groups`, or else copies of a row, together.
    scoring : str or callable, optional
        A scikit-learn scorer or a function f(estimator, X, y), which judges the folds in place
        of the loss, one target at a time. A candidate outside the score's domain loses.
    noise_std, rkhs_norm : float
        The noise level (estimated if None) and the target's norm, for the last two rules.
    solver : "auto", "dense", "subspace", "krylov", "direct" or "newton"
        Whether each fold's matrix is decomposed, is approximated from landmarks and corrected, the
        methods are replayed on a Lanczos basis, or the recursion runs on K. A candidate is the same
        on each. "auto" picks by their cost. "newton" fits ridge with the other losses.
    tol : float, optional
        The solver's allowed error in the predictions, as a share of the spread of y. None means
        1e-8 (1e-5 in float32); in a search over more than 2,000 rows, 2% of the validation RMSE.
    max_products : int, optional
        A limit on the Gram products. None means 5,000 for a search, and no limit otherwise.
    n_components : int, optional
        Fits on a sketch of at most this many features, at a cost linear in the rows. X is read in
        blocks and is not kept. With the squared loss one pass sums it, and `solver` has no effect.
        From 2,500 centres a search may be quick, unless `tol` is set. X may be a Dask array or
        frame, whose partitions are reduced on the workers of the current client.
    sketch : "nystroem" or "fourier"
        Kernel functions at centres that are chosen among the rows, or random Fourier features.
    centers : (m, d) array or sparse matrix, optional
        Nystroem's centres, in place of `n_components`.
    storage, backend
        See `Gram`. With backend="cuda" the model also predicts on the GPU, or on the CPU where
        there is none.
    random_state : int, RandomState, Generator or None
        Seeds the folds and the random Lanczos columns.
    verbose : bool
        Whether to show a progress bar, with the solver's error beside its limit.

    Attributes
    ----------
    dual_coef_, intercept_, X_fit_
        The model is intercept_ + k(x, X_fit_) @ dual_coef_. With a sketch, `X_fit_` holds the
        centres, or is None where `dual_coef_` weights Fourier features.
    method_, n_iter_, alpha_, effective_time_
        What was chosen: scalars for a 1-D y, and otherwise one for each target. `n_iter_` is None
        for ridge, and `alpha_` for the other methods.
    coef_
        With kernel="linear", the weights of the features, as in `Ridge`.
    kernel_, gamma_, step_, solver_, n_products_
        What was used, and the Gram products that the fit took.
    huber_delta_
        The delta that was used, shaped like `intercept_`. None for the squared loss.
    path_ : Bunch
        A row for each candidate, with its training and validation error.

    Examples
    --------
    >>> import kernelpath as kp
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, n_features=5, noise=1.0, random_state=0)
    >>> model = kp.KernelRegressor().fit(X[:300], y[:300])
    >>> bool(model.score(X[300:], y[300:]) > 0.9)  # R^2 on new rows
    True
    >>> lower, upper = model.predict_interval(X[300:], coverage=0.9)
    >>> lower.shape
    (100,)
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
        huber_delta: str | float = "auto",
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
        self.huber_delta = huber_delta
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
    ) -> "KernelRegressor":
        """Fit y, of shape (n,) or (n, k). `X_val` and `y_val` take the place of the folds."""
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
            held_out = HeldOut(X, y, points, 0, self.kernel == "precomputed")
            targets = y = self._check_first_targets(y, points.shape[0])
            weights = check_weights(sample_weight, len(y))
            validation = self._check_validation_points(points, X_val, y_val, held)
            if validation is not None:
                held_out = HeldOut(X_val, y_val, validation, len(y))
                y_val = self._in_target_units(y_val, "y_val")
                y_val = check_targets(y_val, validation.shape[0], "y_val")
                if y_val.shape[1:] != y.shape[1:]:
                    raise ValueError(f"y_val has shape {y_val.shape}, but y has shape {y.shape}")
                targets = np.concatenate([y, y_val])
            Y, p = y.reshape(len(y), -1), weights / weights.sum()
            loss, score = self._loss_and_score(Y, p, held_out)
            result = self._fit_function(
                points,
                validation,
                targets,
                weights,
                split_on=y,
                groups=groups,
                loss=loss,
                score=score,
                optimism=optimism,
            )
            if isinstance(score, ScorerScore):
                score.review(self.path_, weights if validation is None else None)
            most = 2 * MOST_HELD_OUT if self._wants_sketch else None
            self._residuals, seed = None, result.choice.path.problem.seed
            misses = held_out_misses(result) if result.held_out else None
            if misses is not None:
                self._residuals = held_out_residuals(misses, most, seed)
            self.__dict__.pop("_kept_doubt", None)
            self._evidence = None
            if self.kernel != "precomputed":
                count = _distinct_rows(result, points, Y, weights, validation)
                self._evidence = vars(self._gathered(result, misses, validation, groups, count))
            self.huber_delta_: float | Floats | None = None
            if isinstance(loss, HuberLoss):
                self.huber_delta_ = float(loss.delta[0]) if y.ndim == 1 else loss.delta.copy()
        return result

    def _gathered(
        self, result: Result, misses: Misses | None, X_val: Rows | None, groups: Any, count: int
    ) -> Evidence:
        """A new row has the mean weight of the `count` distinct rows, whatever the unit is."""
        problem = result.choice.path.problem
        rows, mean = (
            0 if problem.K.is_sketched else problem.n,
            problem.folds[-1].total_weight / count,
        )
        evidence = Evidence.unwitnessed(rows, mean, problem.k, is_free=problem.is_free)
        if problem.K.is_sketched:
            summary = summarised(result, misses, self._fitted_kernel(), count)
            return replace(evidence, summary=vars(summary))
        if misses is None:
            return evidence
        return evidence.witnessed(problem, misses, X_val, are_random=are_random(self.cv, groups))

    def _loss_and_score(self, Y: Floats, p: Floats, held_out: HeldOut) -> tuple[Loss, Score]:
        delta = self.huber_delta
        if isinstance(delta, str):
            check_choice(delta, "huber_delta", ("auto",))
        else:
            delta = check_number(delta, "huber_delta", above=0)
        scorer = None if self.scoring is None else ScorerScore(self.scoring, held_out)
        if check_choice(self.loss, "loss", ("squared", "huber")) == "squared":
            return SquaredLoss(), scorer or MeanSquaredError()
        deltas = automatic_delta(Y, p) if isinstance(delta, str) else np.full(Y.shape[1], delta)
        return HuberLoss(deltas), scorer or HuberScore(Y, p, deltas)

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield the predictions at each row of `path_`. This costs about as much as a fit."""
        return self._staged_function_values(X)

    def predict_interval(
        self, X: Any, coverage: float = 0.9, adaptive: bool = False
    ) -> tuple[Floats, Floats]:
        """Return (lower, upper): `predict` -+ a conformal quantile of the held-out residuals.

        The interval holds about `coverage` of new targets, on average over rows that are drawn like
        the (weighted) training rows. Each target has its own width. It is the same at every x,
        unless it is `adaptive`: then it grows where rows are scarce, or the noise nearby is high.

        That is not a finite-sample guarantee: the residuals come from the folds' models, and the
        same rows chose the stopping point. Nor does it hold at a given x, for all targets at once,
        or after the data shift.

        The fit must have held rows out, with n_iter="cv", gamma="cv" or `X_val`.
        """
        return self._interval(X, coverage, adaptive)

    def _check_model(self) -> None:
        super()._check_model()
        if self._residuals is not None:
            require_residuals(self._residuals, self.dual_coef_[0].size)
        if self._evidence is not None:
            n, k = len(self.dual_coef_), self.dual_coef_[0].size
            require_evidence(self._evidence, n, self.n_features_in_, k)
            if (summary := self._evidence.get("summary")) is not None:
                require_summary(summary, self._evidence["is_free"], n, k)


def _distinct_rows(result: Result, X: Rows, Y: Floats, weights: Floats, X_val: Rows | None) -> int:
    """A row with its copies counts once, as a row of their whole weight does."""
    rows, copies = np.flatnonzero(weights), result.choice.path.problem.copies
    if X_val is None and result.held_out:  # the folds have looked for copies
        return len(rows) - copies
    if np.diff(np.sort(Y[rows, 0])).all():  # which spares most fits a pass over X
        return len(rows)
    return len(rows) - count_copies(originals(X, Y, weights))
