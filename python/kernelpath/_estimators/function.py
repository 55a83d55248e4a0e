"""What the batch and online estimators share: a kernel, from their arguments to the model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels import Kernel
from .._typing import AnyArray, Floats, Points, Rows
from .bandwidth import scale_gamma
from .inputs import CheckedEstimator

Output = Callable[[Floats], AnyArray]  # from a function's values to what the user asked for

WITHOUT_BANDWIDTH = ("linear", "spline", "precomputed")


class KernelFunction(CheckedEstimator):
    """f(x) = intercept + sum_i c_i k(x_i, x), with a column of c for each target."""

    gamma: Any
    degree: int
    coef0: float
    n_components: int | None
    centers: Any
    X_fit_: Points
    dual_coef_: Floats
    intercept_: Any

    @property
    def _wants_sketch(self) -> bool:
        return self.n_components is not None or self.centers is not None

    @property
    def _has_bandwidth(self) -> bool:
        return not callable(self.kernel) and self.kernel not in WITHOUT_BANDWIDTH

    def _starting_kernel(self, X: Rows, weights: Floats) -> Kernel:
        gamma = self.gamma
        if isinstance(gamma, str):
            gamma = scale_gamma(X, weights) if self._has_bandwidth else 1.0
        return Kernel.checked(self.kernel, gamma, self.degree, self.coef0, X.shape[1])

    def _keep_kernel(self, kernel: Kernel) -> None:
        """Predictions must not depend on arguments that are changed after the fit."""
        self.gamma_: Any = float(kernel.gamma[0]) if np.ndim(self.gamma) == 0 else kernel.gamma
        self._formula = {"kernel": kernel.function, "degree": kernel.degree, "coef0": kernel.coef0}

    def _fitted_kernel(self) -> Kernel:
        return Kernel.checked(**self._formula, gamma=self.gamma_, features=self.n_features_in_)
