"""Widths and alpha for a regression on few rows, from the marginal likelihood.

A race judges each half of the rows by the other, and halves of a few dozen rows teach little. The
likelihood uses all of them at once, but takes the noise to be normal and the rows independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import softmax

from .. import _core
from .._blas import one_blas_thread
from .._kernels import Kernel
from .._select.likelihood import RidgeLikelihood, quietness
from .._typing import Floats, Indices, Mask
from .metric import Metric
from .pool import Pool

# A step costs the cube of the rows, and on more than these a race does as well.
MOST_ROWS = 300
# The widths' shares of their sum have a Dirichlet prior. At the first concentration they stay
# within about a factor of 2 of each other, and at the second most of them may all but vanish.
ALIKE, SPARSE = 8.0, 0.15
# The log of their mean m has the prior m^a exp(-b m). At 1 the rows lie about 1 apart. Without the
# power, a straight line would get a kernel too wide for float64.
MEAN_POWER, MEAN_RATE = 0.3, 0.5
# A prior's evidence takes a gradient for each width, so only this many of the largest count.
MOST_NUDGED = 32
# The least alpha is for each row, and keeps the digits of a Cholesky factor in float64.
LEAST_ALPHA, FIRST_ALPHA, MOST_ALPHA = 1e-12, 1e-2, 1e3
# A model finds no noise if it misses its own rows by under this share of their spread. With
# fewer rows than these, any noise can be interpolated.
INTERPOLATING, ROWS_PER_FEATURE = 0.01, 4
# Past MOST_NUDGED widths, they are learned again without each of so many fifths of the rows.
_CHECKED_FOLDS = 3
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
        errors = self.likelihood.training_errors((n := len(self.likelihood.values)) / self.alpha)
        has_rows = n >= ROWS_PER_FEATURE * len(self.metric.rises)
        return bool(has_rows and errors.max() < INTERPOLATING**2)


def likeliest(
    pool: Pool, kernels: Sequence[Kernel], starts: list[Metric], owners: Indices, most: int
) -> list[Likeliest]:
    """At `most` so many, from the best, or none. The first kernel picks the start and prior."""
    if not pool.has_amounts or len(pool.X) > MOST_ROWS:
        return []
    starts = list({own.rises.tobytes(): own for own in starts if own.rises.any()}.values())
    if not starts:
        return []
    with one_blas_thread():
        given = pool.X, pool.Y, pool.weights, kernels[0]
        firsts = [_Posterior(*given, own, owners, by) for own in starts for by in (SPARSE, ALIKE)]
        first = min((own.peak() for own in firsts), key=lambda peak: peak.surprise)
        others = (replace(first.of, kernel=own).peak(first.logs) for own in kernels[1:])
        peaks = sorted([first, *others], key=lambda peak: peak.surprise)
        return [peak.of.described(peak) for peak in peaks[:most] if peak.surprise < _HOPELESS / 2]


class _Peak(NamedTuple):
    of: "_Posterior"
    logs: Floats  # of the widths, and then of alpha
    surprise: float  # -log evidence
    optimism: float


@dataclass
class _Posterior:
    X: Floats
    Y: Floats
    weights: Floats
    kernel: Kernel
    start: Metric
    owners: Indices
    concentration: float

    def __post_init__(self) -> None:
        self._used = np.flatnonzero(self.start.rises.any(axis=1))
        self._owners = np.unique(self.owners[self._used], return_inverse=True)[1]
        self._points = self.start(self.X).take(self._used, axis=1)
        formula = str(self.kernel.function), self.kernel.degree, self.kernel.coef0
        self._native = _core.Likelihood(*formula, self.Y[:, self.Y.any(axis=0)], self.weights)

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        """-log posterior, and its gradient."""
        widths, count, alpha = np.exp(logs[:-1]), len(logs) - 1, np.exp(logs[-1])
        points, mean = self._points * widths[self._owners], widths.sum() / count
        (value, by_points, by_alpha) = self._native(points, alpha)
        (quiet, by_quiet) = quietness(alpha)
        slopes = np.bincount(self._owners, np.einsum("ij,ij->j", by_points, points))
        power = self.concentration * count - MEAN_POWER
        value += power * np.log(mean) - self.concentration * logs[:-1].sum() + MEAN_RATE * mean
        pulls = (power / mean + MEAN_RATE) * widths / count - self.concentration
        return min(value + quiet, _HOPELESS), np.append(slopes + pulls, by_alpha + by_quiet)

    def _descended(self, logs: Floats | None = None) -> OptimizeResult:
        count = self._owners.max() + 1
        logs = np.append(np.zeros(count), np.log(FIRST_ALPHA)) if logs is None else logs
        bounds = [*count * [_LOG_WIDTHS], np.log([LEAST_ALPHA * len(self.X), MOST_ALPHA])]
        return minimize(self, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=_OPTIONS)

    def peak(self, logs: Floats | None = None) -> _Peak:
        """Its evidence is Laplace's approximation."""
        found, prior, n = self._descended(logs), self.concentration, len(self.X)
        count, top = len(found.x) - 1, np.argsort(-found.x[:-1], kind="stable")[:MOST_NUDGED]
        nudged = [self(found.x + _NUDGE * (np.arange(count + 1) == j))[1] for j in top]
        curvature = (np.array(nudged) - found.jac)[:, top] / _NUDGE
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        values = np.maximum(values, prior / 4)  # a peak at a bound may be no peak at all
        surprise = found.fun + (np.log(values / prior).sum() + np.log(prior)) / 2

        # MacKay's count of the widths that the rows have set: I less the prior's curvature over the
        # posterior's. By Akaike, each of them and alpha raises the log error on new rows by 2 / n.
        shares = softmax(found.x[:-1])[top]
        of_prior = prior * count * (shares @ vectors**2 - (shares @ vectors) ** 2)
        learned = np.clip(len(top) - (of_prior / values).sum() + 1, 1, n)
        optimism = expected = float(np.exp(2 * learned / n))
        if prior == SPARSE and count > MOST_NUDGED and found.fun < _HOPELESS:
            optimism = max(self._measured_optimism(found.x), expected)
        return _Peak(self, found.x, surprise + n / 2 * np.log(optimism / expected), optimism)

    def _measured_optimism(self, logs: Floats) -> float:
        """Among many features, some explain any noise by chance. Rows that they never saw tell."""
        ratios = []
        for fold in range(_CHECKED_FOLDS):
            is_seen = np.arange(len(self.X)) % 5 != fold
            if is_seen.all() or not self.Y[is_seen].any():
                continue
            X, Y, weights = self.X[is_seen], self.Y[is_seen], self.weights[is_seen]
            blind = replace(self, X=X, Y=Y, weights=weights)._descended().x
            ratios.append(self._error(blind, is_seen) / self._error(logs, is_seen))
        return float(np.median(ratios or 1))

    def _error(self, logs: Floats, is_seen: Mask) -> float:
        points = self._points * np.exp(logs[self._owners])
        K = self.kernel.operator(points, points[is_seen]).entries()
        noise = np.exp(logs[-1]) / self.weights
        coefficients = np.linalg.solve(K[is_seen] + np.diag(noise[is_seen]), self.Y[is_seen])
        squares = np.square(K[~is_seen] @ coefficients - self.Y[~is_seen]).sum(axis=1)
        return float(self.weights[~is_seen] @ squares + 1e-300)

    def described(self, peak: _Peak) -> Likeliest:
        rises, roots = self.start.rises.copy(), np.sqrt(self.weights / len(self.X))[:, None]
        rises[self._used] *= np.exp(peak.logs[self._owners, None])
        metric = replace(self.start, rises=rises)
        values, vectors = np.linalg.eigh(
            roots * self.kernel.operator(metric(self.X)).entries() * roots.T
        )
        squares = np.square(vectors.T @ (roots * self.Y))
        likelihood = RidgeLikelihood(np.maximum(values, 0), squares, 1 / LEAST_ALPHA)
        return Likeliest(self.kernel, metric, np.exp(peak.logs[-1]), peak.optimism, likelihood)
