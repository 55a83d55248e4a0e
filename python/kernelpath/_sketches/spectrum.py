"""One fit's sums in their eigenbasis.

With C the mean of phi phi' and b the mean of phi y, every method's weights are g(C) b, where g is
the filter that the core replays on Ritz values. C is only m x m, so here it gets the eigenvalues
themselves, and no candidate has a solver's error.
"""

import numpy as np
from scipy.linalg import blas, eigh, lapack

from .. import _core
from .._methods import Method
from .._typing import Floats
from .features import FeatureMap
from .moments import Means, Units


class Spectrum:
    """Arrays of candidates have shape (m, candidates, k), and are in the sums' units."""

    def __init__(
        self,
        features: FeatureMap,
        units: Units,
        training: Floats,
        held_out: Floats | None,
        *,
        fit_intercept: bool,
    ) -> None:
        if not all(np.isfinite(sums).all() for sums in (training, held_out) if sums is not None):
            raise ValueError("the kernel's values are too large to square: scale X down")
        means = Means(training, features.size)
        self._features = features
        self._held_out = None if held_out is None else Means(held_out, features.size)
        self._offset = means.target if fit_intercept else -units.origin
        self.intercept: Floats = units.origin + self._offset
        self.total_weight = means.weight * units.weight
        self.variance = means.target_square(self._offset)

        C, b = means.square(), means.cross(self._offset)
        if (L := features.deferred) is not None:  # C becomes L^-1 C L^-T
            C = lapack.dsygst(C, L, lower=1, overwrite_a=1)[0]
            b = blas.dtrsm(1.0, L, b, lower=1)
        driver = "evd" if len(C) > 1 else "ev"  # SciPy 1.11's evd refuses a 1 x 1 matrix
        values, self._vectors = eigh(C, driver=driver, overwrite_a=True, check_finite=False)
        self.rounding = max(-float(values[0]), 0.0)
        self.values: Floats = np.maximum(values, 0)
        # With the core's margin, a step means the same here.
        self.top = (1 + _core.top_margin) * float(self.values[-1]) or 1.0
        self._b: Floats = blas.dgemm(1.0, self._vectors, b, trans_a=1)

    def filter(self, method: Method, values: Floats, step: float) -> Floats:
        """g at each eigenvalue and candidate."""
        if method.schedule is None:
            times = method.effective_time(values, step, self.total_weight)
            return (
                _core.filter_values(None, self.values * (1 / self.top), self.top * times) / self.top
            )
        g = step * _core.filter_values(method.schedule, step * self.values, values)
        with np.errstate(over="ignore", invalid="ignore"):
            stable = self.training_error(g) <= 4 * method.schedule.overshoot**2 * self.variance
        if not stable.all():
            raise ValueError(
                f"the iteration diverged by iteration {values[stable.all(axis=1).argmin()]:.0f}: "
                f'step={step:g} is too large for this kernel matrix. Use step="auto", or a '
                "smaller step"
            )
        return g

    def training_error(self, g: Floats) -> Floats:
        """The mean of (y - phi w)^2 for each candidate and target."""
        explained = np.einsum("ic,ik->ck", g * (2 - self.values[:, None] * g), self._b**2)
        return np.asarray(np.maximum(self.variance - explained, 0))

    def weights(self, g: Floats) -> Floats:
        """The features' weights, from g of shape (m, candidates, 1) or (m, candidates, k)."""
        coordinates = g * self._b[:, None, :]
        flat = blas.dgemm(1.0, self._vectors, coordinates.reshape(len(g), -1))
        return np.asarray(flat.reshape(coordinates.shape))

    def held_out_error(self, weights: Floats) -> Floats:
        """The same mean on all the held-out rows."""
        assert self._held_out is not None
        means, c = self._held_out, weights.reshape(len(weights), -1)
        if (L := self._features.deferred) is not None:
            c = blas.dtrsm(1.0, L, c, lower=1, trans_a=1)
        pulled = means.square_times(c).reshape(weights.shape)
        pulled -= 2 * means.cross(self._offset)[:, None, :]
        errors = means.target_square(self._offset) + (c.reshape(weights.shape) * pulled).sum(axis=0)
        return np.asarray(np.maximum(errors, 0))
