"""Classification on a raw table."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._estimators.calibration import calibration_curves
from .._estimators.classifier import KernelClassifier
from .._estimators.decisions import STORED_UNCALIBRATED, Decisions, require_calibration
from .._estimators.labels import (
    Coding,
    check_labels,
    class_indices,
    signed_targets,
    weighted_classes,
)
from .._typing import Floats
from .._validation import check_weights
from .base import AutoKernelModel


class AutoKernelClassifier(Decisions, AutoKernelModel):
    """A kernel classifier for a raw table, with nothing to set.

    It takes a pandas or polars frame, or an array, with numbers on any scale, booleans, categories,
    text labels, dates and missing values. It learns how much each column matters and which kernel
    suits the data, and then fits one or two `KernelClassifier`s and averages them.

    Parameters
    ----------
    categorical_features : "from_dtype", or a list of names, positions or booleans
        Text and categorical columns are always labels. List the columns of numbers that are too.
    cv : int, splitter or (train, test) index pairs
        As in `KernelClassifier`. Rows that it keeps apart do not predict each other at any stage.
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
    classes_ : array
        The sorted labels.

    Examples
    --------
    >>> import kernelpath as kp
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> X[::10, 0] = float("nan")  # gaps need no preparation
    >>> model = kp.AutoKernelClassifier().fit(X[::5], y[::5])
    >>> model.predict(X[[1, 61, 121]]).tolist()
    [0, 1, 2]
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
    """

    _MEMBER = KernelClassifier

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> "AutoKernelClassifier":
        """Fit labels y, of shape (n,). `X_val` and `y_val` take the place of the folds."""
        with self._all_or_nothing():
            table = self._checked_table(X)
            y = check_labels(y, table.shape[0])
            weights = check_weights(sample_weight, len(y))
            self.classes_, fitted = weighted_classes(y, weights)
            indices = class_indices(y, self.classes_[fitted])
            is_exact = self._sketch_size(int(np.count_nonzero(weights))) is None
            Y = signed_targets(indices, int(fitted.sum()), is_heavy=is_exact).reshape(len(y), -1)
            misses, signs = self._fit_table(table, y, Y, weights, X_val, y_val, groups)
            self._calibration: Floats | None = calibration_curves(
                misses, signs, is_multilabel=False
            )
        return self

    @property
    def _coding(self) -> Coding:
        coding: Coding = self.estimator_._coding
        return replace(coding, calibration=self._calibration)

    @property
    def _lack_of_probabilities(self) -> str | None:
        return STORED_UNCALIBRATED if vars(self).get("_calibration", True) is None else None

    def _check_model(self) -> None:
        super()._check_model()
        require_calibration(self._coding)
