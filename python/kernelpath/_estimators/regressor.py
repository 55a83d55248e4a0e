"""Kernel regression that is regularised by stopping early."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._data.targets import amount_targets
from .._typing import Floats
from .base import fitted
from .batch import BatchEstimator
from .grouped import Grouped, by_target
from .outputs import Regressor


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRegressor(Regressor, BatchEstimator, public=True):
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
    loss : "squared", "huber" or "poisson"
        "huber" resists outliers in y. It takes the methods "ridge", "gd" and "nesterov". A search
        with method="auto" uses ridge, which is the fastest, or Nesterov with solver="direct".
        "poisson" is for counts and amounts: ridge then fits the logarithm of the mean.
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
    n_neighbors : int, optional
        Fits ridge from landmarks and this many neighbours of each row, at a cost linear in the
        rows. 64 suits most data. It needs dense X, the squared loss, and "rbf", "laplacian" or a
        Matern kernel. `n_components` or `centers` then set the landmarks, of which there may be
        0. Without those they grow while the held-out error falls. The fit always holds rows out.
    n_components : int, optional
        Fits on a sketch of at most this many features, at a cost linear in the rows. X is read in
        blocks and is not kept. With the squared loss one pass sums it, and `solver` has no effect.
        X may be a Dask array or frame, whose partitions are reduced on the current client.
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
        Whether to show a progress bar, with the solver's error beside its limit, and each attempt.

    Attributes
    ----------
    dual_coef_, intercept_, X_fit_
        The model is intercept_ + k(x, X_fit_) @ dual_coef_. With a sketch, `X_fit_` holds the
        centres, or is None where `dual_coef_` weights Fourier features. With neighbours it
        holds the distinct rows, and there is no `dual_coef_`.
    n_neighbors_, n_components_
        The neighbours of a row, and the landmarks or a sketch's features. None if it has none.
    method_, n_iter_, alpha_, effective_time_
        What was chosen: scalars for a 1-D y, and otherwise one for each target. `n_iter_` is None
        for ridge, and `alpha_` for the other methods.
    coef_
        With kernel="linear", the weights of the features, as in `Ridge`.
    kernel_, gamma_, step_, solver_, n_products_
        What was used, and the Gram products that all the attempts took.
    attempts_ : list of Bunch
        For each solver that ran: its `kernel` and mean `gamma`, the `solver`, its `precision`,
        `products` and `seconds`, and the `reason` why it ended.
    huber_delta_
        The delta that was used, shaped like `intercept_`. None for the other losses.
    oof_prediction_
        Each training row's prediction by a fold that held it out, or NaN if none did.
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

    huber_delta: str | float = "auto"

    huber_delta_ = fitted("report.huber_delta", by_target)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> "KernelRegressor":
        """Fit y, of shape (n,) or (n, k). `X_val` and `y_val` take the place of the folds.

        NaN in a y of several targets leaves that row out of that target alone.
        """
        self._fit_targets(amount_targets, X, y, sample_weight, X_val, y_val, groups)
        return self

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield the predictions at each row of `path_`. This costs about as much as a fit."""
        if isinstance(fit := self._kept_fit, Grouped):
            raise ValueError(
                "staged_predict needs one path for all the targets, and those with different gaps "
                "in y each have their own: fit the target that you want alone"
            )
        return self._staged(fit, X)

    def predict_interval(
        self, X: Any, coverage: float = 0.9, adaptive: bool = False
    ) -> tuple[Floats, Floats]:
        """Return (lower, upper): `predict` -+ a conformal quantile of the held-out residuals.

        The interval holds about `coverage` of new targets, on average over rows that are drawn like
        the (weighted) training rows. Each target has its own width. It is the same at every x,
        unless it is `adaptive`: then it grows where rows are scarce, or the noise nearby is high,
        and on skewed errors it reaches further to one side.

        That is not a finite-sample guarantee: the residuals come from the folds' models, and the
        same rows chose the stopping point. Nor does it hold at a given x, for all targets at once,
        or after the data shift.

        The fit must have held rows out, with n_iter="cv", gamma="cv" or `X_val`.
        """
        return self._interval(X, coverage, adaptive)
