"""Regression on a raw table."""

from dataclasses import dataclass
from typing import Any

from .._data.targets import amount_targets
from .._tables.columns import as_table
from .._typing import Floats
from .auto import AutoEstimator, validation_rows
from .outputs import Regressor
from .regressor import KernelRegressor


@dataclass(kw_only=True, eq=False, repr=False)
class AutoKernelRegressor(Regressor, AutoEstimator, public=True):
    """Kernel regression on a raw table, with nothing to set.

    It takes a pandas or polars frame, or an array, with numbers on any scale, booleans, categories,
    text labels, dates and missing values. It learns how much each column matters and which kernel
    suits the data, and then fits a few `KernelRegressor`s and averages them. Rows after the last
    training date get a model that was judged by predicting forward. A skewed amount may be fitted
    on a log scale, and nothing negative is predicted where no training target is. A lone target
    far beyond all the others, such as -9999 or a total, is left out with a warning.

    Parameters
    ----------
    loss : "squared", "huber" or "poisson"
        As in `KernelRegressor`. The last two are exact up to 50,000 rows, and a sketch beyond.
    categorical_features : "from_dtype", or a list of names, positions or booleans
        Text and categorical columns are always labels. List the columns of numbers that are too.
    cv : int, splitter or (train, test) index pairs
        As in `KernelRegressor`. Rows that it keeps apart do not predict each other at any stage.
    n_neighbors : "auto", int or None
        The neighbours that each row is predicted from, or None for none. "auto" is exact up to
        15,000 rows, and up to 50,000 if it measures that neighbours would be clearly worse.
    n_components : "auto", int or None
        With a number of neighbours, the landmarks. Otherwise a number asks for a sketch of that
        size, and None for the exact model.
    warm_start : bool
        Whether a later `fit` keeps the encoding and the two leading kernels, if they suit it.
    random_state : int, RandomState, Generator or None
        Seeds the folds and the blocks of rows that the kernel is learned on.
    verbose : bool
        Whether to show progress.

    Attributes
    ----------
    validation_scores_, forecast_scores_ : Bunch
        The held-out scores, under the names of scikit-learn's scorers. The second are those of the
        model for rows after the last training date, if there is one.
    oof_prediction_
        Each training row's prediction by models that were fitted without it, or NaN.
    feature_importances_ : (columns,) array
        Each column's share of how far the predictions move when it is shuffled. It is computed
        when it is read.
    estimator_, estimators_, estimator_weights_
        The inner model with the largest share, all of them, and their shares. They see the encoded
        and scaled columns, not X.
    n_neighbors_, n_components_ : int or None
        The leading model's neighbours, and its landmarks or the size of its sketch. Both are None
        if the model is exact.
    attempts_, n_products_
        As in `KernelRegressor`, for every inner model that was tried. An attempt also has that
        model's `weight`, which is 0 if it was dropped.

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

    loss: str = "squared"

    _MEMBER = KernelRegressor

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> "AutoKernelRegressor":
        """Fit y, of shape (n,) or (n, k). `X_val` and `y_val` take the place of the folds.

        NaN in a y of several targets leaves that row out of that target alone.
        """
        table, held_out = as_table(X, "X"), validation_rows(X_val, y_val)
        targets = amount_targets(y, table.shape[0], sample_weight, y_val, held_out)
        self._fit_table(table, targets, X_val, groups)
        return self

    def predict_interval(
        self, X: Any, coverage: float = 0.9, adaptive: bool = True
    ) -> tuple[Floats, Floats]:
        """Return (lower, upper), as `KernelRegressor.predict_interval` does.

        Here each row has its own width, unless `adaptive` is False.
        """
        return self._interval(X, coverage, adaptive)
