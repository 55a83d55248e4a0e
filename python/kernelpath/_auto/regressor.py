"""Regression on a raw table."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from .._estimators.intervals import held_out_residuals, require_residuals
from .._estimators.regressor import KernelRegressor
from .._estimators.uncertain import Query, UncertainRegressor
from .._sketches.reduction import MOST_HELD_OUT
from .._tables.columns import as_table
from .._tables.encoder import features
from .._tune.metric import Metric
from .._typing import Floats
from .._uncertainty.doubt import Doubt
from .._validation import check_targets, check_weights
from .base import AutoKernelModel
from .strays import stray_rows


class AutoKernelRegressor(UncertainRegressor, AutoKernelModel):
    """Kernel regression on a raw table, with nothing to set.

    It takes a pandas or polars frame, or an array, with numbers on any scale, booleans, categories,
    text labels, dates and missing values. It learns how much each column matters and which kernel
    suits the data, and then fits one or two `KernelRegressor`s and averages them. A lone target
    far beyond all the others, such as -9999 or a total, is left out with a warning.

    Parameters
    ----------
    categorical_features : "from_dtype", or a list of names, positions or booleans
        Text and categorical columns are always labels. List the columns of numbers that are too.
    cv : int, splitter or (train, test) index pairs
        As in `KernelRegressor`. Rows that it keeps apart do not predict each other at any stage.
    n_components : "auto", int or None
        The size of a sketch, or None for the exact model. "auto" is exact up to 50,000 rows.
    random_state : int, RandomState, Generator or None
        Seeds the folds and the blocks of rows that the kernel is learned on.
    verbose : bool
        Whether to show progress.

    Attributes
    ----------
    feature_importances_ : (columns,) array
        Each column's share of how far the predictions move when it is shuffled. It is computed
        when it is read.
    estimator_, estimators_, estimator_weights_
        The inner model with the largest share, all of them, and their shares. They see the encoded
        and scaled columns, not X.
    n_components_ : int or None
        The size of the sketch, or None if the model is exact.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> area, district = rng.uniform(40, 160, 30), rng.choice(["centre", "hills"], 30)
    >>> price = area * np.where(district == "centre", 4, 3) + rng.normal(0, 10, 30)
    >>> houses = pd.DataFrame({"area": area, "district": district})
    >>> model = kp.AutoKernelRegressor().fit(houses, price)
    >>> new = pd.DataFrame({"area": [100.0], "district": ["centre"]})
    >>> round(float(model.predict(new)[0]), -2)
    400.0
    >>> lower, upper = model.predict_interval(new, coverage=0.9)
    >>> bool(lower[0] < 400 < upper[0])
    True
    """

    _MEMBER = KernelRegressor
    _residuals: dict[str, Floats]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> "AutoKernelRegressor":
        """Fit y, of shape (n,) or (n, k). `X_val` and `y_val` take the place of the folds."""
        with self._all_or_nothing():
            table = self._checked_table(X)
            y = self._check_first_targets(y, table.shape[0])
            y_val = self._in_target_units(y_val, "y_val")
            weights = check_weights(sample_weight, len(y))
            if (is_stray := stray_rows(y, weights > 0, "y")).any():
                y, weights = y.copy(), np.where(is_stray, 0, weights)
                y[is_stray] = y[weights.argmax()]  # so that it sets no scale
            Y = y.reshape(len(y), -1)
            if X_val is not None and y_val is not None:
                X_val, y_val = _without_strays(X_val, y_val, y[weights > 0])
            misses, _ = self._fit_table(table, y, Y, weights, X_val, y_val, groups)
            seed = self.estimator_.random_state
            self._residuals = held_out_residuals(misses, 2 * MOST_HELD_OUT, seed)
            self.__dict__.pop("_kept_doubt", None)
        return self

    def predict_interval(
        self, X: Any, coverage: float = 0.9, adaptive: bool = True
    ) -> tuple[Floats, Floats]:
        """Return (lower, upper), as `KernelRegressor.predict_interval` does.

        Here each row has its own width, unless `adaptive` is False.
        """
        return self._interval(X, coverage, adaptive)

    def _query(self, X: Any, wanted: str) -> Query:
        """The leading member's doubt, with the misses of the whole model."""
        check_is_fitted(self)
        if "_kept_doubt" not in vars(self):
            each = [member._checked_evidence(wanted) for member in self.estimators_]
            misses = np.tensordot(self.estimator_weights_, [own.misses for own in each], 1)
            self._kept_doubt: Doubt = self.estimator_._new_doubt(replace(each[0], misses=misses))
        columns, metric = self._new_columns(X), Metric(**self._metrics[0])
        points = metric(own := features(self._parts, columns))
        # The prediction stops changing beyond the training range, and the truth does not.
        beyond = metric(features(self._parts, columns, are_bounded=False)) - points
        kernel = self.estimator_._fitted_kernel()
        drift = 2 - 2 * kernel.operator(beyond, np.zeros_like(beyond[:1])).entries()
        return Query(self._kept_doubt, points, self._values(own), np.maximum(drift, 0))

    def _check_model(self) -> None:
        super()._check_model()
        require_residuals(self._residuals, self.estimator_.dual_coef_[0].size)


def _without_strays(X_val: Any, y_val: Any, y: Floats) -> tuple[Any, Floats]:
    table = as_table(X_val, "X_val")
    y_val = check_targets(y_val, table.shape[0], "y_val")
    if y_val.shape[1:] != y.shape[1:]:
        raise ValueError(f"y_val has shape {y_val.shape}, but y has shape {y.shape}")
    is_stray = stray_rows(y_val, np.ones(len(y_val), bool), "y_val", y.reshape(len(y), -1))
    kept = np.flatnonzero(~is_stray)
    return _safe_indexing(X_val, kept) if is_stray.any() else X_val, y_val[kept]
