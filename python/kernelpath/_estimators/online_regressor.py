"""Kernel regression in one pass."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import MultiOutputMixin, RegressorMixin

from .._online.stream import Stream
from .._times import counted, time_units
from .._typing import Floats
from .._validation import check_targets
from .online import OnlineEstimator
from .outputs import r2


@dataclass(kw_only=True, eq=False, repr=False)
class OnlineKernelRegressor(MultiOutputMixin, RegressorMixin, OnlineEstimator, public=True):
    """Kernel least squares by stochastic approximation: each row is predicted, then learned once.

    Without a sketch every row is kept, so row n costs O(n). The model depends on the order of the
    rows, and at a given `gamma` not on how they are cut into chunks.

    Parameters
    ----------
    kernel, degree, coef0
        See `Gram`. "precomputed" is not available.
    gamma : float, (d,) array, "spread" or "scale"
        The names are `KernelRegressor`'s. "scale" is measured on the first chunk, and "spread" on
        the chunks that bring the first 256 rows, which are learned again when it changes.
    step : "auto", "bound" or float
        "auto" runs a grid of steps at once, and predicts with the one of lowest running error.
        "bound" is 1 / the largest k(x, x) so far, with the intercept's share included.
    decay : float in [0, 1]
        Row i multiplies the step by i^-decay. `kernelpath.steps` has the theory's rules.
    average : "auto", True or False
        Whether to predict with the mean of the iterates or with the last. "auto" races the two.
    horizon : int, optional
        The expected number of rows. Every row then multiplies the step by horizon^-decay.
    fit_intercept : bool
        Whether to follow the running mean of y, and to learn a constant on top of it.
    forgetting : float in [0, 1) or "auto"
        The share of the model, beside its intercept, that each row erases. "auto" races several
        shares against none. It is for predicting the next rows of a drifting stream.
    n_components : int, optional
        Learns on at most this many features, in constant memory and time a row. X is read in
        blocks, so it may be a memory map.
    sketch : "nystroem" or "fourier"
        "nystroem" is exact for the first 4 `n_components` rows, and takes its centres from those.
        While fewer centres explain all the rows, it stays exact and chooses again later.
    centers : (m, d) array, optional
        Centres for "nystroem", which then serve from the first row.
    shuffle : "auto" or bool
        Whether `fit` takes the rows in a random order. "auto" does if they are sorted or drift,
        unless there is `forgetting`. `partial_fit` never does.
    random_state : int, RandomState, Generator or None
        Seeds the centres or the frequencies, and the order.

    Attributes
    ----------
    dual_coef_, intercept_, X_fit_
        The model is intercept_ + k(x, X_fit_) @ dual_coef_. With a sketch, `X_fit_` holds the
        centres, or is None for "fourier".
    running_error_ : float or (k,) array
        The weighted mean squared error of predicting each row but the first before learning it.
    step_, average_, forgetting_ : scalars or (k,) arrays
        The candidate that leads now. Each target has its own.
    race_ : Bunch
        The `step`, `intercept_share`, `average`, `forgetting` and running `loss` of each.
    n_samples_seen_ : int
        The rows of positive weight.
    gamma_ : float or (d,) array

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> model = kp.OnlineKernelRegressor(gamma=1.0)
    >>> for _ in range(5):
    ...     X = rng.uniform(-3, 3, (100, 1))
    ...     model = model.partial_fit(X, np.sin(X[:, 0]))
    >>> model.n_samples_seen_
    500
    >>> round(float(model.predict([[0.5]])[0]), 1)  # sin(0.5) = 0.48
    0.5
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "OnlineKernelRegressor":
        """Begin a new stream with these rows, in the order that `shuffle` gives.

        y has shape (n,) or (n, k).
        """
        return self._fit_chunk(None, X, y, sample_weight, whole=True)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "OnlineKernelRegressor":
        """Learn more rows. If this fails or is interrupted, the model stays as it was."""
        return self._fit_chunk(self._kept, X, y, sample_weight)

    def _fit_chunk(
        self, stream: Stream | None, X: Any, y: Any, weights: Any, whole: bool = False
    ) -> "OnlineKernelRegressor":
        schema, X, weights = self._checked_chunk(stream, X, weights)
        if stream is None:
            schema, y = replace(schema, target_units=time_units(y)), check_targets(y, X.shape[0])
            stream = self._begun(schema, X, y, weights, whole=whole)
        else:
            y = check_targets(counted(y, "y", schema.target_units), X.shape[0])
        if y.size != len(y) * (targets := stream.settings["targets"]):
            raise ValueError(f"y has shape {y.shape}, but the stream has {targets} target(s)")
        self._learn(stream, X, y, weights, whole)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the leading candidate's predictions."""
        return self._answer(self._kept_fit, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R^2, averaged over the targets."""
        return r2(self.predict(X), y, sample_weight, self._kept_fit)
