"""Widths and alpha for a regression on few rows, from the marginal likelihood.

A race judges each half of the rows by the other, and halves of a few dozen rows teach little. The
likelihood uses all of them at once, but takes the noise to be normal and the rows independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .. import _core
from .._blas import one_blas_thread
from .._kernels import Kernel
from .._select.likelihood import RidgeLikelihood
from .._typing import Floats, Indices
from .metric import Metric
from .pool import Pool

# A step costs the cube of the rows, and on more than these a race does as well.
MOST_ROWS = 300
# The widths' shares of their sum have a Dirichlet prior. At the first concentration they stay
# within about a factor of 2 of each other, and at the second most of them may all but vanish.
ALIKE, SPARSE = 8.0, 0.15
# Telling those two apart takes a gradient for each width. More widths than these are kept alike.
MOST_SPARSE = 128
# The prior of their mean is exp(-mean / this), where at 1 the rows lie about 1 apart.
USUAL_WIDTH = 2.0
# The least alpha is for each row, and keeps the digits of a Cholesky factor in float64.
LEAST_ALPHA, FIRST_ALPHA, MOST_ALPHA = 1e-12, 1e-2, 1e3
# A model finds no noise if it misses its own rows by under this share of their spread.
INTERPOLATING = 0.01
_LOG_WIDTHS = -14, 7
_OPTIONS = {"maxfun": 100, "gtol": 1e-2, "ftol": 1e-6}
# What a matrix that is not definite costs, and the step over which a curvature is measured.
_HOPELESS, _NUDGE = 1e10, 0.02


class Likeliest(NamedTuple):
    kernel: Kernel  # with gamma = 1
    metric: Metric
    alpha: float
    optimism: float  # see `descent.Candidate`
    likelihood: RidgeLikelihood

    @property
    def interpolates(self) -> bool:
        errors = self.likelihood.training_errors(len(self.likelihood.values) / self.alpha)
        return bool(errors.max() < INTERPOLATING**2)


def likeliest(
    pool: Pool, kernels: Sequence[Kernel], starts: list[Metric], owners: Indices, most: int
) -> list[Likeliest]:
    """At `most` so many, from the best, or none. The first kernel picks the start and prior."""
    if not pool.has_amounts or len(pool.X) > MOST_ROWS:
        return []
    priors = (SPARSE, ALIKE) if owners.max() < MOST_SPARSE else (ALIKE,)
    starts = list({own.rises.tobytes(): own for own in starts if own.rises.any()}.values())
    if not starts:
        return []
    with one_blas_thread():
        firsts = [_Posterior(pool, kernels[0], own, owners, by) for own in starts for by in priors]
        first = min((own.peak() for own in firsts), key=lambda peak: peak.surprise)
        others = (replace(first.of, kernel=own).peak(first.logs) for own in kernels[1:])
        peaks = sorted([first, *others], key=lambda peak: peak.surprise)
        return [peak.of.described(peak) for peak in peaks[:most] if peak.surprise < _HOPELESS / 2]


class _Peak(NamedTuple):
    of: "_Posterior"
    logs: Floats  # of the widths, and then of alpha
    surprise: float  # -log evidence, by Laplace's approximation
    learned: float  # how many of the widths the rows have set, and not the prior


@dataclass
class _Posterior:
    pool: Pool
    kernel: Kernel
    start: Metric
    owners: Indices
    concentration: float

    def __post_init__(self) -> None:
        pool, kernel = self.pool, self.kernel
        self._used = np.flatnonzero(self.start.rises.any(axis=1))
        self._owners = np.unique(self.owners[self._used], return_inverse=True)[1]
        self._X = self.start(pool.X).take(self._used, axis=1)
        formula = str(kernel.function), kernel.degree, kernel.coef0
        self._native = _core.Likelihood(*formula, pool.Y[:, pool.Y.any(axis=0)], pool.weights)

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        """-log posterior, and its gradient."""
        widths, count = np.exp(logs[:-1]), len(logs) - 1
        points, mean = self._X * widths[self._owners], widths.sum() / count
        value, by_points, by_alpha = self._native(points, np.exp(logs[-1]))
        slopes = np.bincount(self._owners, np.einsum("ij,ij->j", by_points, points))
        value += self.concentration * (count * np.log(mean) - logs[:-1].sum()) + mean / USUAL_WIDTH
        pulls = self.concentration * (widths / mean - 1) + widths / (count * USUAL_WIDTH)
        return min(value, _HOPELESS), np.append(slopes + pulls, by_alpha)

    def peak(self, logs: Floats | None = None) -> _Peak:
        count, prior = self._owners.max() + 1, self.concentration
        logs = np.append(np.zeros(count), np.log(FIRST_ALPHA)) if logs is None else logs
        bounds = [*count * [_LOG_WIDTHS], np.log([LEAST_ALPHA * len(self._X), MOST_ALPHA])]
        found = minimize(self, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=_OPTIONS)
        if count > MOST_SPARSE:
            return _Peak(self, found.x, found.fun, 1.0)
        nudged = [self(found.x + nudge)[1] for nudge in _NUDGE * np.eye(count + 1)[:-1]]
        curvature = (np.array(nudged) - found.jac)[:, :-1] / _NUDGE
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        values = np.maximum(values, prior / 4)  # a peak at a bound may be no peak at all
        surprise = found.fun + (np.log(values).sum() - (count - 1) * np.log(prior)) / 2
        # MacKay's count: the trace of I less the prior's curvature over the posterior's.
        shares = np.exp(found.x[:-1]) / np.exp(found.x[:-1]).sum()
        of_prior = prior * count * (shares @ vectors**2 - (shares @ vectors) ** 2)
        return _Peak(self, found.x, surprise, max(count - (of_prior / values).sum(), 0))

    def described(self, peak: _Peak) -> Likeliest:
        rises, pool = self.start.rises.copy(), self.pool
        rises[self._used] *= np.exp(peak.logs[self._owners, None])
        metric, roots = replace(self.start, rises=rises), np.sqrt(pool.weights / len(pool.X))
        K = self.kernel.operator(metric(pool.X)).entries()
        values, vectors = np.linalg.eigh(roots[:, None] * K * roots)
        squares = np.square(vectors.T @ (roots[:, None] * pool.Y))
        likelihood = RidgeLikelihood(np.maximum(values, 0), squares, 1 / LEAST_ALPHA)
        # Akaike's: each parameter, with alpha, raises the log error on new rows by 2 / n.
        optimism = np.exp(2 * min((peak.learned + 1) / len(K), 1))
        return Likeliest(self.kernel, metric, np.exp(peak.logs[-1]), float(optimism), likelihood)
