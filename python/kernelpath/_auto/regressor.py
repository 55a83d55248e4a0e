"""Regression on a raw table."""

from typing import Any

from .._estimators.checked import CheckedRegressor
from .._estimators.intervals import half_widths, held_out_residuals, require_residuals
from .._estimators.regressor import KernelRegressor
from .._sketches.reduction import MOST_HELD_OUT
from .._typing import Floats
from .._validation import check_weights
from .base import AutoKernelModel


class AutoKernelRegressor(CheckedRegressor, AutoKernelModel):
    """Kernel regression on a raw table, with nothing to set.

    It takes a pandas or polars frame, or an array, with numbers on any scale, booleans, categories,
    text labels, dates and missing values. It learns how much each column matters and which kernel
    suits the data, and then fits one or two `KernelRegressor`s and averages them.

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
    """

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
        """Fit y, of shape (n,) or (n, k). `X_val` and `y_val` take the place of the folds."""
        with self._all_or_nothing():
            table = self._checked_table(X)
            y = self._check_first_targets(y, table.shape[0])
            y_val = self._in_target_units(y_val, "y_val")
            Y, weights = y.reshape(len(y), -1), check_weights(sample_weight, len(y))
            misses = self._fit_table(table, y, Y, weights, X_val, y_val, groups)
            seed = self.estimator_.random_state
            self._residuals = held_out_residuals(misses, 2 * MOST_HELD_OUT, seed)
        return self

    def predict(self, X: Any) -> Floats:
        """Return float64 predictions, with the shape that y had."""
        return self._function_values(X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Return (lower, upper), as `KernelRegressor.predict_interval` does."""
        centre = self.predict(X)
        widths = half_widths(coverage, **self._residuals)
        return centre - widths, centre + widths

    def _check_model(self) -> None:
        super()._check_model()
        require_residuals(self._residuals, self.estimator_.dual_coef_[0].size)
