"""What several experiments use: the paper's three methods, exact risks and fitted exponents."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import kernelpath as kp

Floats = NDArray[np.float64]


class Method(NamedTuple):
    label: str
    solve: Callable[..., Floats]


# Keyed by their names in `kp.filters`, whose default parameters these are.
METHODS = {
    "gd": Method("GD", kp.gradient_descent),
    "nu": Method("nu = 1", partial(kp.nu_method, nu=1.0)),
    "nesterov": Method("Nesterov, beta = 3", partial(kp.nesterov, beta=3.0)),
}


class Spectrum(NamedTuple):
    """The kernel sum_j eigenvalues[j] phi_j(x) phi_j(z) on n points, for orthonormal phi_j."""

    phi: Floats  # (n, terms)
    eigenvalues: Floats

    def gram(self) -> Floats:
        return kp.Gram(self.phi * np.sqrt(self.eigenvalues), kernel="linear").toarray()

    def risk(self, c: Floats, f: Floats) -> Any:
        """The squared L2 distance from the models c (..., n, k) to the targets phi @ f."""
        images = self.phi * self.eigenvalues  # row i is k(x_i, .) in the basis phi
        quadratic = (c * (images @ images.T @ c - 2 * images @ f)).sum(axis=-2)
        return quadratic + np.square(f).sum(axis=0)


def noise_pairs(rng: np.random.Generator, n: int, pairs: int, sigma: float) -> Floats:
    """Columns of noise and their negatives. A linear method's mean risk over them is its bias
    plus its variance, with no cross term to add scatter.
    """
    noise = sigma * rng.standard_normal((n, pairs))
    return np.hstack([noise, -noise])


def iteration_grid(last: int, count: int) -> NDArray[np.int64]:
    return np.unique(np.geomspace(1, last, count).round().astype(np.int64))


def interior_minimum(risks: Floats) -> int:
    """The index of the lowest risk on a grid of settings, which must reach past it."""
    best = int(risks.argmin())
    if len(risks) > 1 and best in (0, len(risks) - 1):
        raise ValueError("the lowest risk is at an end of the grid of settings: widen the grid")
    return best


def slope(x: Any, y: Any) -> float:
    """The exponent of the power law that fits y against x."""
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def matching_iteration(method: str, gd_iteration: float) -> int:
    """The iteration whose effective time is nearest to that of GD's, at the same step."""
    t = np.arange(1, int(gd_iteration) + 1)
    return int(t[np.abs(kp.filters.effective_time(method, t) - gd_iteration).argmin()])
