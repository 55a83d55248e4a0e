"""What the online regressor and classifier share: beginning a stream, and learning a chunk."""

import copy
from typing import Any

import numpy as np
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._estimators.bandwidth import scale_gamma
from .._estimators.inputs import WITHOUT_BANDWIDTH, CheckedEstimator
from .._kernels import Kernel
from .._typing import Floats, Points
from .._validation import check_choice, check_weights
from .growth import Room
from .race import stream_settings


class OnlineModel(CheckedEstimator):
    """f(x) = intercept + sum_i c_i k(x_i, x), over the rows of positive weight so far.

    A chunk replaces attributes and never changes one in place, so that it can be undone.
    """

    _NOT_STORED = ("_room",)

    X_fit_: Points
    dual_coef_: Floats
    intercept_: Any
    gamma_: Any
    step_: Any
    average_: Any
    running_error_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _has_begun(self) -> bool:
        return "_state" in vars(self)

    def _check_chunk(self, X: Any, sample_weight: Any, first: bool) -> tuple[Points, Floats]:
        if first:
            X = self._check_training_points(X)
            return X, check_weights(sample_weight, X.shape[0])
        self._require_same_arguments()
        X = self._check_new_points(X)
        if np.shape(sample_weight) in ((), X.shape[:1]) and np.all(np.equal(sample_weight, 0)):
            return X, np.zeros(X.shape[0])  # only the whole stream needs a positive weight
        return X, check_weights(sample_weight, X.shape[0])

    def _require_same_arguments(self) -> None:
        for name, then in self._arguments.items():
            now = getattr(self, name)
            if now is not then and not np.array_equal(now, then):
                raise ValueError(
                    f"{name} has changed from {then!r} to {now!r} since the stream began: "
                    "set it back, or call fit to begin again"
                )

    def _begin(self, X: Points, weights: Floats, target_shape: tuple[int, ...], loss: str) -> None:
        """Become the model of no rows."""
        given = self.get_params(deep=False)
        self._arguments = {
            name: value if callable(value) else copy.deepcopy(value)
            for name, value in given.items()
        }
        self._settings = stream_settings(given, loss, int(np.prod(target_shape)))
        gamma = given["gamma"]
        if isinstance(gamma, str):
            check_choice(gamma, "gamma", ("scale",))
            unused = callable(self.kernel) or self.kernel in WITHOUT_BANDWIDTH
            gamma = 1.0 if unused else scale_gamma(X, weights)
        kernel = Kernel.checked(self.kernel, gamma, given["degree"], given["coef0"], X.shape[1])
        if kernel.is_precomputed:
            raise ValueError(
                'kernel="precomputed" cannot follow a stream: pass a callable, or give the matrix '
                "to stochastic_approximation"
            )
        self.gamma_ = float(kernel.gamma[0]) if np.ndim(gamma) == 0 else kernel.gamma
        self._formula = {"kernel": kernel.function, "degree": kernel.degree, "coef0": kernel.coef0}

        stream = _core.Stream(**self._settings)
        self._state = stream.state()
        self._updates: Floats = np.empty((0, stream.columns))
        self._room = Room()
        self.X_fit_ = X[:0]
        self.dual_coef_ = np.empty((0, *target_shape))

    def _learn(self, X: Points, targets: Floats, weights: Floats) -> None:
        """Predict, score and learn each row in turn. A row of weight 0 is as if it never came."""
        if not weights.all():
            kept = np.flatnonzero(weights)
            X, targets, weights = X[kept], targets[kept], weights[kept]
        if len(weights) == 0:
            return
        self._room = room = getattr(self, "_room", None) or Room()
        points = room.append_points(self.X_fit_, X)
        updates = room.reserve("updates", self._updates, len(weights), "F")
        kernel, stream = self._fitted_kernel(), self._stream()
        diagonal = kernel.operator(points[-len(weights) :]).diagonal()
        Y = targets.reshape(len(weights), -1)
        stream.sweep(kernel.operator(points), updates, Y, weights, diagonal)

        self.X_fit_, self._updates = points, updates[: points.shape[0]]
        self._state = stream.state()
        self._publish(stream, stream.coefficients(updates))

    def _publish(self, stream: "_core.Stream", coefficients: Floats) -> None:
        flat, state, steps = self.dual_coef_.ndim == 1, self._state, stream.current_steps()
        intercepts = stream.intercepts()
        self.dual_coef_ = coefficients[:, 0] if flat else coefficients
        self.intercept_ = float(intercepts[0]) if flat else intercepts
        self.n_samples_seen_ = state["rows"]
        averaged, place = np.divmod(state["leaders"], len(steps))
        choices = steps[place], averaged == 1, state["errors"].copy()
        self.step_, self.average_, self.running_error_ = (
            [choice.item() for choice in choices] if self._has_one_race else choices
        )

    @property
    def _has_one_race(self) -> bool:
        return self.dual_coef_.ndim == 1 or self._settings["loss"] != "squared"

    @property
    def race_(self) -> Bunch:
        """Each candidate's `step`, `intercept_share`, `average` and `loss` (inf if it diverged)."""
        check_is_fitted(self)
        steps, losses = self._stream().current_steps(), self._state["losses"]
        candidates = np.arange(0 if self._settings["last"] else len(steps), len(losses))
        return Bunch(
            step=steps[candidates % len(steps)],
            intercept_share=self._settings["shares"][candidates % len(steps)],
            average=candidates >= len(steps),
            loss=losses[candidates, 0] if self._has_one_race else losses[candidates],
        )

    def _stream(self) -> "_core.Stream":
        stream = _core.Stream(**self._settings)
        stream.resume(self._state)
        return stream

    def _fitted_kernel(self) -> Kernel:
        return Kernel.checked(**self._formula, gamma=self.gamma_, features=self.n_features_in_)

    def _function_values(self, X: Any) -> Floats:
        check_is_fitted(self)
        K = self._fitted_kernel().operator(self._check_new_points(X), self.X_fit_)
        values = K.apply(self.dual_coef_.reshape(K.cols, -1)) + self.intercept_
        return np.asarray(values[:, 0] if self.dual_coef_.ndim == 1 else values)
