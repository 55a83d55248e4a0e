"""What several experiments use: the paper's three methods, exact risks and fitted exponents."""

from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import kernelpath as kp

Floats = NDArray[np.float64]


class Method(NamedTuple):
    label: str
    function: str  # its name in both `kp` and `kp.reference`

    def solve(self, K: Any, y: Floats, t: Any, step: str, library: ModuleType = kp) -> Floats:
        return np.asarray(getattr(library, self.function)(K, y, t, step=step))


# Keyed by their names in `kp.filters`. The labels give the default parameters.
METHODS = {
    "gd": Method("GD", "gradient_descent"),
    "nu": Method("nu = 1", "nu_method"),
    "nesterov": Method("Nesterov, beta = 3", "nesterov"),
}


def gram(library: ModuleType, *points: Floats, storage: Any = "auto", **kernel: Any) -> Any:
    """The library's own kernel matrix. That of `kp.reference` is always an array."""
    if library is kp.reference:
        return kp.reference.gram(*points, **kernel)
    return kp.Gram(*points, storage=storage, **kernel)


def print_difference(own: dict[str, Floats], reference: dict[str, Floats], where: str) -> None:
    largest = max(np.abs(own[name] / reference[name] - 1).max() for name in own)
    print(f"\nThe largest relative difference from kp.reference, {where}, is {largest:.0e}.")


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
