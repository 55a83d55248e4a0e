"""A fitted batch model's values at new rows, for the chosen candidate or for every stage."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._dask.lazy import header, map_rows
from .._typing import AnyArray, Floats, Points
from .._validation import is_lazy, require_floats, require_shape
from .base import KernelEstimator, Output
from .stages import stage_coefficients


class FittedModel(KernelEstimator):
    _recipe: dict[str, Any]
    _stages: Floats | None

    @property
    def _sketch(self) -> dict[str, Any] | None:
        return self._recipe.get("sketch")

    def _all_stages(self, X: Points) -> Floats:
        """The coefficients at each row of `path_`, from the training points."""
        if self._stages is not None:
            return self._stages
        stages = stage_coefficients(self._recipe, self.path_, self._fitted_kernel(), X)
        stages[self.path_.best_index, :, np.arange(stages.shape[2])] = self.dual_coef_.T
        return stages

    def _function_values(self, X: Any, then: Output = np.asarray) -> AnyArray:
        """then(f(X)), which is lazy if X is."""
        if not is_lazy(X):
            return super()._function_values(X, then)
        check_is_fitted(self)
        return self._lazy_values(X, self.dual_coef_, then)

    def _lazy_values(self, X: Any, coefficients: Floats, then: Output) -> AnyArray:
        self._compare_features(columns := header(X, "X"), "X")
        check = self._new_row_check(columns, "X")
        function = self._function(coefficients, self.intercept_)
        like = then(np.zeros((1, *coefficients.shape[1:])))
        return map_rows(lambda rows: then(function(check(rows, "X"))), X, like=like)

    def _staged_function_values(self, X: Any, then: Output = np.asarray) -> Iterator[AnyArray]:
        check_is_fitted(self)
        if not is_lazy(X):
            X = self._check_new_points(X, in_blocks=self._sketch is not None)
        stages = self._all_stages(self.X_fit_).reshape(-1, *self.dual_coef_.shape)
        if is_lazy(X):
            yield from (self._lazy_values(X, stage, then) for stage in stages)
            return
        # Several stages share a product, within about 100 MB of predictions.
        together = int(np.clip(1e7 / (X.shape[0] * self.dual_coef_[0].size), 1, 64))
        for first in range(0, len(stages), together):
            some = stages[first : first + together].swapaxes(0, 1)
            yield from map(then, self._function(some, self.intercept_)(X).swapaxes(0, 1))

    def _check_model(self) -> None:
        super()._check_model()
        n, k, rows = len(self.dual_coef_), self.dual_coef_[0].size, self.path_.method.size
        if self._sketch is None:
            require_floats(self._recipe["targets"], "the training targets", (n, k))
            require_floats(self._recipe["weights"], "the training weights", (n,))
        for name in ("method", "iteration", "alpha", "effective_time"):
            require_shape(self.path_[name], f"path_.{name}", (rows,))
        best = np.asarray(self.path_.best_index)
        is_index = best.shape in ((), (k,)) and best.dtype.kind == "i"
        if not is_index or best.min() < 0 or best.max() >= rows:
            raise ValueError(f"path_.best_index must name one of the path's {rows} rows")
        if self._stages is not None or self.X_fit_ is None or self._sketch is not None:
            require_shape(self._stages, "the stages", (rows, n, k))
