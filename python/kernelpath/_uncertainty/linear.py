"""The variance of a Gaussian process at new rows, from features and the sums of their products.

    v(x) = alpha phi(x)' (F' W F + alpha I)^-1 phi(x) + missed(x)

The first term is a Bayesian linear model's. The second is the part of the process that the features
cannot express. No row is needed for either.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from .. import _core
from .._blas import one_blas_thread
from .._kernels import Kernel
from .._sketches.blocks import spaced_rows
from .._sketches.features import FeatureMap, Fourier, Nystroem, require_definite, times_triangle
from .._typing import Floats, Points

# Added to each centre's k(z, z), as a share. It makes the whitening the same on every machine
# without pivots, so that it need not be stored.
_JITTER = 1e-10


def some_of(features: FeatureMap, count: int, kernel: Kernel) -> FeatureMap:
    """A map of at most `count` of a sketch's features. Centres can serve any `kernel`."""
    if isinstance(features, Fourier):
        frequencies = np.ascontiguousarray(features.frequencies[:, :count])
        return Fourier(frequencies, features.phases[:count], features.origin)
    # The first centres are the furthest apart, and lie in the tails.
    centres = features.centres[spaced_rows(features.centres.shape[0], count)]
    K = kernel.operator(centres).entries()
    K[np.diag_indices(len(K))] += np.where(K.diagonal() > 0, _JITTER * K.diagonal(), 1)
    return Nystroem(kernel, centres, _inverse_factor(K).T, None)


def _inverse_factor(A: Floats) -> Floats:
    """L^-1, for the lower triangle of A = L L'."""
    with one_blas_thread():
        (L, failed), jitter = lapack.dpotrf(A, lower=1), _JITTER
        while failed:  # a kernel's own rounding, as in float32, can leave A slightly indefinite
            require_definite(np.array([-(jitter := 100 * jitter)]), 1.0)
            L, failed = lapack.dpotrf(A + np.diag(jitter * A.diagonal()), lower=1)
        return np.asarray(lapack.dtrtri(L, lower=1, overwrite_c=1)[0])


class Design:
    """Some rows' features F, followed by a column of ones if the intercept `is_free`."""

    def __init__(self, features: FeatureMap, X: Points, is_free: bool) -> None:
        self.F = features.transform(X)
        self.unexplained: Any = None
        if isinstance(features, Nystroem):
            self.unexplained = np.maximum(features.squared_norms(X) - _squares(self.F), 0)
        if is_free:
            self.F = np.column_stack([self.F, np.ones(len(self.F))])

    def sums(self, weights: Floats) -> Floats:
        """The lower triangle of F' diag(weights) F."""
        rows, sums = np.flatnonzero(weights), np.zeros((self.F.shape[1],) * 2)
        _core.add_outer_products(sums, self.F[rows], np.empty((len(rows), 0)), weights[rows])
        return sums


class LinearPosterior:
    def __init__(self, sums: Floats, size: int, alpha: float) -> None:
        # The constant has a flat prior. A fold with no rows in the sample counts as having one.
        A, self._alpha, self._size = sums.copy("F"), alpha, size
        A[range(size), range(size)] += alpha
        A[size:, size:] = np.maximum(A[size:, size:], 1)
        self._root = _inverse_factor(A)
        self._diagonal = _squares(self._root.T)[:size]  # of the inverse of A

    @property
    def degrees_of_freedom(self) -> float:
        return float(len(self._root) - self._alpha * self._diagonal.sum())

    def parts(self, design: Design, rows: Any = slice(None)) -> Floats:
        """The two terms of v(x), with shape (2, rows)."""
        whitened = times_triangle(design.F[rows], self._root.T)
        is_known = design.unexplained is not None
        missed = design.unexplained[rows] if is_known else _squares(self._missed(whitened))
        return np.array([self._alpha * _squares(whitened), missed])

    def covariance(self, design: Design, kernel_matrix: Floats) -> Floats:
        """The matrix that has v(x) on its diagonal."""
        whitened, F = times_triangle(design.F, self._root.T), design.F[:, : self._size]
        linear = self._alpha * whitened @ whitened.T
        if design.unexplained is not None:
            return np.asarray(linear + kernel_matrix - F @ F.T)
        missed = self._missed(whitened)
        return np.asarray(linear + missed @ missed.T)

    def _missed(self, whitened: Floats) -> Floats:
        """Each Fourier feature is a draw from the process, so what the others miss of it shows what
        they miss of the process.

        That residual is (A^-1 phi)_j / (A^-1)_jj, of which the first term holds alpha (A^-1 phi)_j.
        """
        gains = np.sqrt(np.maximum((self._alpha * self._diagonal) ** -2.0 - 1, 0))
        root = self._alpha * self._root[:, : self._size] * gains
        return np.asarray(_core.dense_gram(whitened, False).apply(root))


def _squares(F: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", F, F))
