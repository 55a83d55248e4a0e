"""A fitted batch model's values at new rows, for the chosen candidate or for every stage."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from .._dask.lazy import header, map_rows
from .._typing import AnyArray, Floats, Rows
from .._validation import is_lazy, require_floats, require_shape
from .base import KernelEstimator, Output
from .intercept import linear_values, linear_weights
from .stages import stage_models


class FittedModel(KernelEstimator):
    backend: str
    _recipe: dict[str, Any]
    _stages: Floats | None
    _stage_intercepts: Any

    @property
    def _sketch(self) -> dict[str, Any] | None:
        return self._recipe.get("sketch")

    @property
    def _wants_gpu(self) -> bool:
        """The argument as it is now, so that set_params moves a fitted model's predictions."""
        return self.backend == "cuda"

    @property
    def kernel_(self) -> Any:
        """The kernel that was used, which kernel="auto" chooses."""
        check_is_fitted(self)
        return self._formula["kernel"]

    @property
    def coef_(self) -> Floats:
        """The linear kernel's weights, of shape (features,) or (targets, features), as in Ridge."""
        if not hasattr(self, "_formula") or not self._fitted_kernel().is_linear:
            raise AttributeError('coef_ needs a model that is fitted with kernel="linear"')
        w = linear_weights(self.X_fit_, self._recipe.get("origin"), self.dual_coef_).T
        return np.atleast_2d(w) if is_classifier(self) else w

    def _function(self, coefficients: Floats, intercept: Any) -> Callable[[Rows], Floats]:
        if (origin := self._recipe.get("origin")) is None:
            return super()._function(coefficients, intercept)
        return partial(linear_values, linear_weights(self.X_fit_, origin, coefficients), intercept)

    def _gradient(self, X: Rows) -> Floats:
        if self._recipe.get("origin") is None:
            return super()._gradient(X)
        return np.tile(self.coef_, (X.shape[0], 1, 1))

    def _all_stages(self) -> tuple[Floats, Floats]:
        """The coefficients and intercepts at each row of `path_`, shaped like the model's."""
        if self._stages is None:
            stages, intercepts = stage_models(
                self._recipe, self.path_, self._fitted_kernel(), self.X_fit_, self._wants_gpu
            )
        else:
            stages, intercepts = self._stages.copy(), self._stage_intercepts.copy()
        best, targets = self.path_.best_index, np.arange(stages.shape[2])
        stages[best, :, targets], intercepts[best, targets] = self.dual_coef_.T, self.intercept_
        shape = len(stages), *self.dual_coef_.shape
        return stages.reshape(shape), intercepts.reshape(shape[:1] + shape[2:])

    def _function_values(self, X: Any, then: Output = np.asarray) -> AnyArray:
        """then(f(X)), which is lazy if X is."""
        if not is_lazy(X):
            return super()._function_values(X, then)
        check_is_fitted(self)
        return self._lazy_values(X, self.dual_coef_, self.intercept_, then)

    def _lazy_values(self, X: Any, coefficients: Floats, intercept: Any, then: Output) -> AnyArray:
        self._compare_features(header(X, "X"), "X")
        check = self._new_row_check()
        function = self._function(coefficients, intercept)
        like = then(np.zeros((1, *coefficients.shape[1:])))
        return map_rows(lambda rows: then(function(check(rows, "X"))), X, like=like)

    def _staged_function_values(self, X: Any, then: Output = np.asarray) -> Iterator[AnyArray]:
        check_is_fitted(self)
        if not is_lazy(X):
            X = self._check_new_points(X, in_blocks=self._sketch is not None)
        stages, intercepts = self._all_stages()
        if is_lazy(X):
            yield from (
                self._lazy_values(X, *stage, then) for stage in zip(stages, intercepts, strict=True)
            )
            return
        # Several stages share a product, within about 100 MB of predictions.
        together = int(np.clip(1e7 / (X.shape[0] * self.dual_coef_[0].size), 1, 64))
        for first in range(0, len(stages), together):
            some = slice(first, first + together)
            function = self._function(stages[some].swapaxes(0, 1), intercepts[some])
            yield from map(then, function(X).swapaxes(0, 1))

    def _check_model(self) -> None:
        super()._check_model()
        n, k, rows = len(self.dual_coef_), self.dual_coef_[0].size, self.path_.method.size
        if self._sketch is None:
            require_floats(self._recipe["targets"], "the training targets", (n, k))
            require_floats(self._recipe["weights"], "the training weights", (n,))
            if self._recipe["origin"] is not None:
                require_floats(self._recipe["origin"], "the origin", (self.n_features_in_,))
        for name in ("method", "iteration", "alpha", "effective_time"):
            require_shape(self.path_[name], f"path_.{name}", (rows,))
        best = np.asarray(self.path_.best_index)
        is_index = best.shape in ((), (k,)) and best.dtype.kind == "i"
        if not is_index or best.min() < 0 or best.max() >= rows:
            raise ValueError(f"path_.best_index must name one of the path's {rows} rows")
        if self._stages is not None or self.X_fit_ is None or self._sketch is not None:
            require_shape(self._stages, "the stages", (rows, n, k))
            require_floats(self._stage_intercepts, "the stages' intercepts", (rows, k))
