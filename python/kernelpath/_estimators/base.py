"""What the batch and online estimators share: checks of X, and a kernel from their arguments."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .. import _system
from .._callables import own_rows
from .._cuda.gram import DeviceGram, can_serve
from .._frames import is_frame, require_same_order
from .._kernels import Kernel
from .._sketches.choice import SKETCHES, Sketch
from .._sketches.features import expansion_gradient, rebuild
from .._times import Units, counted, time_units
from .._typing import AnyArray, Floats, Points, Rows
from .._validation import (
    check_choice,
    check_integer,
    check_points,
    check_rows,
    is_default,
    require_floats,
    require_shape,
    width,
)
from .checked import CheckedEstimator

Output = Callable[[Floats], AnyArray]  # from a function's values to what the user asked for


class KernelEstimator(CheckedEstimator):
    """f(x) = intercept + sum_i c_i k(x_i, x), with a column of c for each target."""

    kernel: Any
    gamma: Any
    degree: int
    coef0: float
    n_components: int | None
    sketch: str
    centers: Any
    X_fit_: Points
    dual_coef_: Floats
    intercept_: Any

    def _check_training_points(self, X: Any, *, in_blocks: bool = False) -> Points:
        """With `in_blocks`, an array is neither copied nor converted: see `check_rows`."""
        self._time_units = time_units(X)
        check = _row_check(self.kernel, self._time_units, in_blocks, flat=False)
        points = check(X, "X", copy=not in_blocks and self.kernel != "precomputed")
        self._keep_features(X if is_frame(X) else _table(points))
        return points

    def _check_new_points(
        self, X: Any, name: str = "X", *, in_blocks: bool = False, like: Rows = None
    ) -> Points:
        """`like` are the training rows, while a fit is under way."""
        check = self._new_row_check(in_blocks, like)
        if is_frame(X):  # names are compared first: theirs is the more useful error
            self._compare_features(X, name)
            return check(X, name)
        points = check(X, name)
        self._compare_features(_table(points), name)
        return points

    def _new_row_check(self, in_blocks: bool = False, like: Rows = None) -> Callable[..., Rows]:
        """It does not refer to the estimator, so it can travel."""
        kernel = self._formula["kernel"] if like is None else self.kernel
        like = self.X_fit_ if like is None else like
        flat = like is not None and len(like.shape) == 1
        return _row_check(kernel, self._time_units, in_blocks, flat=flat)

    @property
    def _wants_sketch(self) -> bool:
        return self.n_components is not None or self.centers is not None

    def _checked_sketch(self, kernel: Kernel, X: Rows) -> Sketch | None:
        """None means the exact model."""
        name = check_choice(self.sketch, "sketch", SKETCHES)
        if not self._wants_sketch:
            return None
        centres = self.centers
        if centres is not None:
            require_same_order(centres, self._names, "centers", "X has")
            centres = self._new_row_check(like=X)(centres, "centers")
        return Sketch.checked(self.n_components, name, centres, kernel.function, width(X))

    def _keep_kernel(self, kernel: Kernel) -> None:
        """Predictions must not depend on arguments that are changed after the fit."""
        has_many = (
            len(kernel.gamma) > 1 or np.ndim(self.gamma) > 0 or is_default(self.gamma, "learn")
        )
        self.gamma_: Any = (
            kernel.gamma if has_many and kernel.reads("gamma") else float(kernel.gamma[0])
        )
        self._formula: dict[str, Any] = {"kernel": kernel.function}
        self._formula.update(degree=kernel.degree, coef0=kernel.coef0)
        if kernel.passed:
            self._formula["passed"] = kernel.passed

    def _fitted_kernel(self) -> Kernel:
        return Kernel.checked(**self._formula, gamma=self.gamma_, features=self.n_features_in_)

    @property
    def _wants_gpu(self) -> bool:
        return False

    def _function(self, coefficients: Floats, intercept: Any) -> Callable[[Rows], Floats]:
        """A function of checked rows. It does not refer to the estimator, so it can travel."""
        basis = self._sketch, self._fitted_kernel(), self.X_fit_, self._wants_gpu
        return partial(_values, *basis, coefficients, intercept)

    def _function_values(self, X: Any, then: Output = np.asarray) -> AnyArray:
        check_is_fitted(self)
        X = self._check_new_points(X, in_blocks=self._sketch is not None)
        return then(self._function(self.dual_coef_, self.intercept_)(X))

    def predict_gradient(self, X: Any) -> Floats:
        """Return the derivative of the prediction by each feature, at each row of X.

        The shape is (rows, features), or (rows, targets, features). For a classifier it is that of
        the decision values, with a target for each column of `dual_coef_`. A kernel with a cusp,
        such as "laplacian", gives the mean of the two slopes there.
        """
        check_is_fitted(self)
        kernel, shape = self._fitted_kernel(), (*self.dual_coef_.shape[1:], self.n_features_in_)
        if not kernel.is_built_in:
            raise ValueError(
                f"predict_gradient needs a built-in kernel, not kernel={kernel.function!r}, "
                "whose derivative is unknown"
            )
        X = self._check_new_points(X, in_blocks=True)
        size = 8.0 * X.shape[0] * np.prod(shape)
        _system.require_memory(2 * size, "The gradient", "pass fewer rows of X at a time")
        return self._gradient(X).reshape(-1, *shape)

    def _gradient(self, X: Rows) -> Floats:
        C, kernel = self.dual_coef_.reshape(len(self.dual_coef_), -1), self._fitted_kernel()
        if self._sketch is None:
            return expansion_gradient(kernel, X, self.X_fit_, C)
        return rebuild(self._sketch, kernel, self.X_fit_).gradient(X, C)

    def _check_model(self) -> None:
        """Raise at the first fitted attribute that disagrees. Each subclass adds its own."""
        shape, X, sketch = self.dual_coef_.shape, self.X_fit_, self._sketch
        if len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(f"dual_coef_ has shape {shape}, but must be (n,) or (n, k)")
        n, d = shape[0], check_integer(self.n_features_in_, "n_features_in_", at_least=1)
        require_floats(self.dual_coef_, "dual_coef_", shape)
        require_floats(self.intercept_, "intercept_", shape[1:])
        require_floats(self.gamma_, "gamma_", () if isinstance(self.gamma_, float) else (d,))
        if hasattr(self, "feature_names_in_"):
            require_shape(self.feature_names_in_, "feature_names_in_", (d,))
        if sketch is not None and check_choice(sketch["name"], "sketch", SKETCHES) == "fourier":
            for name, shape in (("frequencies", (d, n)), ("phases", (n,)), ("origin", (d,))):
                require_floats(sketch[name], f"the sketch's {name}", shape)
        elif self._fitted_kernel().is_precomputed:
            if X is not None or d != n:
                raise ValueError(f"a precomputed kernel needs no X_fit_, and n_features_in_ = {n}")
        elif sparse.issparse(X):
            require_shape(X, "X_fit_", (n, d))
            require_floats(X.data, "X_fit_", (X.nnz,))
        else:
            require_floats(X, "X_fit_", (n, d))


def _row_check(
    kernel: Any, units: Units | None, in_blocks: bool, *, flat: bool
) -> Callable[..., Rows]:
    def check(X: Any, name: str, copy: bool = False) -> Rows:
        X = X if flat else counted(X, name, units)
        is_floats = isinstance(X, np.ndarray) and X.dtype.kind == "f"
        if callable(kernel) and not is_floats:
            return own_rows(X, name, flat=flat, copy=copy)
        return check_rows(X, name) if in_blocks else check_points(X, name, copy=copy)

    return check


def _table(X: Rows) -> Rows:
    """Rows that are each one object count as one feature."""
    return X[:, None] if X.ndim == 1 else X


def _values(
    sketch: Any,
    kernel: Kernel,
    X_fit: Points,
    wants_gpu: bool,
    coefficients: Floats,
    intercept: Any,
    X: Rows,
) -> Floats:
    C = coefficients.reshape(len(coefficients), -1)
    if sketch is None and wants_gpu and can_serve(kernel, X, X_fit):
        with closing(DeviceGram(kernel, X, X_fit)) as K:
            values = K.apply(C)
    elif sketch is None:
        values = kernel.operator(X, () if X_fit is None else X_fit).apply(C)
    else:
        values = rebuild(sketch, kernel, X_fit).evaluate(X, C)
    return np.asarray(values.reshape(len(values), *coefficients.shape[1:]) + intercept)
