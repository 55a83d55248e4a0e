"""A fitted batch model's values at new rows, for the chosen candidate or for every stage."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._dask.lazy import header, map_rows
from .._kernels import Kernel
from .._typing import AnyArray, Floats, Points, Rows
from .._validation import is_lazy, require_floats, require_shape
from .base import KernelEstimator, Output
from .sketched import SketchedBasis
from .stages import Recipe, stage_coefficients


class FittedModel(KernelEstimator):
    _recipe: dict[str, Any]
    _stages: Floats | None

    @property
    def _sketch(self) -> dict[str, Any] | None:
        return self._recipe.get("sketch")

    def _stage_coefficients(self, kernel: Kernel, X: Points) -> Floats:
        stages = stage_coefficients(Recipe(**self._recipe), self.path_, kernel, X)
        stages[self.path_.best_index, :, np.arange(stages.shape[2])] = self.dual_coef_.T
        return stages

    def _basis(self) -> Callable[[Rows], Any]:
        """Maps checked rows to the operator that multiplies `dual_coef_`."""
        check_is_fitted(self)
        if self._sketch is not None:
            return partial(SketchedBasis, self._sketch, self._fitted_kernel(), self.X_fit_)
        return partial(_exact_basis, self._fitted_kernel(), self.X_fit_)

    def _evaluator(self, X: Any) -> Any:
        return self._basis()(self._check_new_points(X, in_blocks=self._sketch is not None))

    def _function_values(self, X: Any, then: Output = np.asarray) -> AnyArray:
        """then(f(X)), which is lazy if X is."""
        check_is_fitted(self)
        if is_lazy(X):
            return self._lazy_values(X, self.dual_coef_, then)
        return then(_values(self._evaluator(X), self.dual_coef_, self.intercept_))

    def _lazy_values(self, X: Any, coefficients: Floats, then: Output) -> AnyArray:
        self._compare_features(header(X, "X"), "X")
        function = partial(_values_at, self._basis(), coefficients, self.intercept_, then)
        return map_rows(function, X, like=then(np.zeros((1, *coefficients.shape[1:]))))

    def _all_stages(self) -> Floats:
        if self._stages is None:
            return self._stage_coefficients(self._fitted_kernel(), self.X_fit_)
        return self._stages

    def _staged_function_values(self, X: Any, then: Output = np.asarray) -> Iterator[AnyArray]:
        check_is_fitted(self)
        if is_lazy(X):
            for stage in self._all_stages():
                yield self._lazy_values(X, stage.reshape(self.dual_coef_.shape), then)
            return
        K, stages = self._evaluator(X), self._all_stages()
        # Several stages share a product, within about 100 MB of predictions.
        k = stages.shape[2]
        together = int(np.clip(1e7 / (K.rows * k), 1, 64))
        for first in range(0, len(stages), together):
            block = K.apply(np.hstack(list(stages[first : first + together])))
            for values in np.hsplit(block, block.shape[1] // k):
                values = values + self.intercept_
                yield then(values[:, 0] if self.dual_coef_.ndim == 1 else values)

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


def _exact_basis(kernel: Kernel, X_fit: Points | None, X: Points) -> Any:
    return kernel.operator(X, () if X_fit is None else X_fit)


def _values(K: Any, coefficients: Floats, intercept: Any) -> Floats:
    values = K.apply(coefficients.reshape(len(coefficients), -1)) + intercept
    return np.asarray(values[:, 0] if coefficients.ndim == 1 else values)


def _values_at(
    basis: Callable[[Rows], Any], coefficients: Floats, intercept: Any, then: Output, X: Points
) -> AnyArray:
    return then(_values(basis(X), coefficients, intercept))
