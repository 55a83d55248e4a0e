"""The variance of a Gaussian process at new rows, given rows that were seen with some noise.

    v(x) = k(x, x) - k(x, X) (K + diag(noise))^-1 k(X, x)

Each new row names a fold, and the rows of that fold count as unseen.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from .. import _core, _system
from .._kernels import Kernel
from .._sketches.blocks import sample
from .._sketches.features import require_definite
from .._solvers.subspace_run import EXPLAINED
from .._typing import Floats, Indices, Mask, Points
from .evidence import NEVER_HELD_OUT, NEW, numbers_in_a_row

# Up to this many rows, one Cholesky factor (32 MB) takes no longer than landmarks would.
EXACT_ROWS = 2000
# The least noise, as a share of the mean k(x, x), that stays above the rounding of each method.
LEAST_NOISE_EXACT, LEAST_NOISE_LOCAL = 1e-12, 1e-9
# A model that has fitted nothing has no ridge. This one is as good as infinite.
MOST_NOISE = 1e12
# Neighbours cost their square for each landmark. Twice as many saved half of the landmarks.
NEIGHBOURS = 32
# The landmarks grow until using half of the neighbours moves the deviation by under this share, at
# all but a twentieth of the probes. The error itself was 1.5 to 4.5 times that move.
FIRST_LANDMARKS, PROBES, MOST_MOVE = 128, 128, 0.035
# The factor is held three times. So they stop at a third of the rows, or at this many numbers in it
# (1.6 GB in all).
MOST_FACTOR = 2**26
# Numbers in the points or kernel values that are gathered for one batch of new rows (16 MB).
BATCH_NUMBERS = 2**21


@dataclass(frozen=True)
class Seen:
    """Rows in float64, each with a positive weight."""

    kernel: Kernel
    X: Points
    weights: Floats
    folds: Indices
    is_free: bool  # whether the process has a constant with a flat prior too
    trained: Mask | None = None  # (folds, rows), unless a fold trains on all that it does not hold

    @cached_property
    def diagonal(self) -> Floats:
        return self.kernel.operator(self.X).diagonal()

    @cached_property
    def size(self) -> float:
        return float(np.abs(self.diagonal).mean()) or 1.0

    def by_fold(self, fold: int) -> "Seen":
        """The rows that it trained on. A sample may have none, and then one of no weight serves."""
        assert self.trained is not None
        rows, weights = np.flatnonzero(self.trained[fold]), self.weights
        if not len(rows):
            rows, weights = np.zeros(1, np.intp), np.full(1, 1e-300)
        folds = np.full(len(rows), NEVER_HELD_OUT)
        return replace(self, X=self.X[rows], weights=weights[rows], folds=folds, trained=None)

    def around(self, X: Points) -> "Seen":
        """Rows few enough for an exact posterior: the nearest to X, and a sample of the others."""
        if (n := len(self.weights)) <= EXACT_ROWS:
            return self
        search = (
            1 / np.sqrt(np.where(self.diagonal > 0, self.diagonal, 1)),
            np.full(X.shape[0], NEW),
        )
        count = -(-EXACT_ROWS // X.shape[0])
        nearest = _core.nearest_columns(
            self.kernel.operator(X, self.X), *search, self.folds, False, count
        )[0]
        rows = np.union1d(nearest, sample(self.weights, EXACT_ROWS, np.random.default_rng(0))[0])
        # Each row that is left out gives its weight to the most similar one that is kept.
        kept = self.kernel.operator(self.X, self.X[rows]), search[0][rows], np.full(n, NEW)
        heirs = _core.nearest_columns(*kept, self.folds[rows], False, 1)[0][:, 0]
        heirs[rows] = np.arange(len(rows))
        weights = np.bincount(heirs, self.weights).astype(float)
        return Seen(self.kernel, self.X[rows], weights, self.folds[rows], self.is_free)

    def posterior(self, alpha: float) -> "Posterior":
        is_small = len(self.weights) <= EXACT_ROWS
        return (ExactPosterior if is_small else LocalPosterior)(self, alpha)


class Posterior(ABC):
    """Row i has the noise alpha / weight_i, within what rounding can resolve."""

    least_noise: float

    def __init__(self, seen: Seen, alpha: float) -> None:
        self.seen, self._size, self._alpha = seen, seen.size, alpha
        self._noise = self.noise_of(seen.weights)

    def noise_of(self, weights: Floats | float) -> Floats:
        with np.errstate(over="ignore"):
            shares = np.divide(self._alpha, weights) / self._size
        return np.asarray(self._size * np.clip(shares, self.least_noise, MOST_NOISE))

    def variances(self, X: Points, folds: Indices) -> Floats:
        height = max(int(BATCH_NUMBERS / self._numbers_for_a_row), 64)
        batches = (slice(first, first + height) for first in range(0, X.shape[0], height))
        return np.concatenate([self._variances(X[rows], folds[rows]) for rows in batches])

    @property
    @abstractmethod
    def _numbers_for_a_row(self) -> float: ...

    @abstractmethod
    def _variances(self, X: Points, folds: Indices) -> Floats: ...


class ExactPosterior(Posterior):
    least_noise = LEAST_NOISE_EXACT

    def __init__(self, seen: Seen, alpha: float) -> None:
        super().__init__(seen, alpha)
        K = seen.kernel.operator(seen.X).entries()
        # A kernel's own rounding, as in float32, can leave K slightly indefinite.
        while (L := _cholesky(K + np.diag(self._noise))) is None:
            self.least_noise *= 100
            require_definite(np.array([-self.least_noise]), 1.0)
            self._noise = self.noise_of(seen.weights)
        self._L = L
        self._ones = self._whitened(np.ones((len(K), 1)))

    @property
    def _numbers_for_a_row(self) -> float:
        return len(self._L)

    def _whitened(self, V: Floats) -> Floats:
        return np.asarray(linalg.solve_triangular(self._L, V, lower=True, check_finite=False))

    def _variances(self, X: Points, folds: Indices) -> Floats:
        seen = self.seen
        W = self._whitened(seen.kernel.operator(X, seen.X).entries().T)
        variances = seen.kernel.operator(X).diagonal()
        for fold in np.unique(folds):
            own, ones, rows = W[:, folds == fold], self._ones, np.flatnonzero(seen.folds == fold)
            if len(rows):  # unseen rows take their directions out of the whitened space
                Q = linalg.qr(self._inverse[:, rows], mode="economic", check_finite=False)[0]
                own, ones = own - Q @ (Q.T @ own), ones - Q @ (Q.T @ ones)
            variances[folds == fold] -= np.einsum("ij,ij->j", own, own)
            if seen.is_free:
                variances[folds == fold] += (1 - ones[:, 0] @ own) ** 2 / np.square(ones).sum()
        return np.maximum(variances, 0)

    def covariance(self, X: Points) -> Floats:
        kernel, ones = self.seen.kernel, self._ones[:, 0]
        W = self._whitened(kernel.operator(X, self.seen.X).entries().T)
        covariance = kernel.operator(X).entries() - W.T @ W
        if self.seen.is_free:
            covariance += np.outer(left := 1 - ones @ W, left) / (ones @ ones)
        return np.asarray(covariance)

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(linalg.lapack.dtrtri(self._L, lower=1)[0])


def _cholesky(A: Floats) -> Floats | None:
    L, failed = linalg.lapack.dpotrf(A.T, lower=1, overwrite_a=1)
    return None if failed else L


class LocalPosterior(Posterior):
    """From landmarks and each row's neighbours: see cpp/kernelpath/posterior/local.hpp."""

    least_noise = LEAST_NOISE_LOCAL

    def __init__(self, seen: Seen, alpha: float) -> None:
        super().__init__(seen, alpha)
        n, rng = len(seen.weights), np.random.default_rng(0)
        self._factors = 1 / np.sqrt(abs(seen.diagonal) + self._noise)
        K, shares = seen.kernel.submatrices(seen.X), seen.weights / seen.weights.max()
        F = _core.host_factor(K, False)
        landmarks = _core.Landmarks(K, F, seen.diagonal, shares, 100 * EXPLAINED[False])

        # A probe is a seen row, which stands for a new one by being left out.
        rows = rng.choice(n, PROBES, p=shares / shares.sum())
        probes = _Surroundings(self, seen.X[rows], rows, np.arange(n))
        count, most = FIRST_LANDMARKS, max(n // 3, EXACT_ROWS)
        most = max(min(most, MOST_FACTOR // n), 1)
        while True:
            count = min(count, most)
            _system.require_memory(24.0 * n * count, "The deviation", "fit on fewer rows")
            landmarks.grow(count, rng.random)
            self._native = None  # so that two are never held
            self._native = _core.LocalPosterior(F, landmarks, self._noise, seen.is_free)
            self._pivots = seen.X[landmarks.pivots]
            whole, half = (
                self._at(probes, near) + self._noise[rows] for near in (NEIGHBOURS, NEIGHBOURS // 2)
            )
            excess = np.quantile(abs(np.sqrt(half / whole) - 1), 0.95) / MOST_MOVE
            if excess <= 1 or F.rank < count or count == most:
                return
            count = int(count * np.clip(1.3 * excess, 1.5, 4))

    @property
    def _numbers_for_a_row(self) -> float:
        gathered = NEIGHBOURS * max(numbers_in_a_row(self.seen.X), NEIGHBOURS)
        return float(max(gathered, self._pivots.shape[0]))

    def _variances(self, X: Points, folds: Indices) -> Floats:
        return self._at(_Surroundings(self, X, folds, self.seen.folds), NEIGHBOURS)

    def _at(self, around: "_Surroundings", near: int) -> Floats:
        assert self._native is not None
        to_pivots = np.empty((len(around.own), 0))
        if self._pivots.shape[0]:  # a kernel of zeros has none
            to_pivots = self.seen.kernel.operator(around.X, self._pivots).entries()
        listed = around.neighbours[:, :near], around.entries[:, :near]
        return self._native.variances(to_pivots, around.own, *listed, around.among, around.unseen)


class _Surroundings:
    """Of some rows: the nearest seen rows outside their folds, and the nearest within them."""

    def __init__(self, of: LocalPosterior, X: Points, folds: Indices, seen_folds: Indices) -> None:
        kernel, count = of.seen.kernel, NEIGHBOURS
        self.X, self.own = X, kernel.operator(X).diagonal()
        search = kernel.operator(X, of.seen.X), of._factors, folds, seen_folds
        self.neighbours, self.entries = _core.nearest_columns(*search, False, count)
        self.unseen = np.empty((len(folds), 0), np.intp)
        if (folds != NEW).any():
            self.unseen = _core.nearest_columns(*search, True, count)[0]
        gathered = of.seen.X[self.neighbours.ravel()]
        self.among = kernel.operator(gathered, gathered)
