"""Maps phi from points to features, with phi(x) . phi(z) close to k(x, z)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from .. import _core
from .._kernels import Kernel
from .._typing import Floats, Points, Rows
from .blocks import blocks, dense_blocks, float_rows, require_memory

# A centre adds nothing once the others explain all but this share of its k(z, z).
DEPENDENT = 1e-12

# Whitening the sums, and not each row, magnifies their rounding by about the squared norm of the
# whitening. At this size it moved barely regularised predictions by up to 2e-5 of y's spread.
_MOST_MAGNIFICATION = 1e7

_COLUMNS_TOGETHER = 192

# Fourier's origin is a multiple of 2^this many kernel widths, and the angles lose as many bits.
_ORIGIN_BITS = 10

FOURIER_KERNELS = [name for name in _core.kernel_names if Kernel.named(name).traits.frequencies]


class FeatureMap(ABC):
    """phi(x) = basis(x) W. A model phi(x) w is kept as the coefficients W w of the basis.

    Methods take a block of float64 rows, and all the work is in float64.
    """

    centres: Points
    kernel: Any  # None if the features do not call it

    @abstractmethod
    def plain(self) -> dict[str, Any]:
        """The name and arrays that a model stores, beside the `centres` if there are any."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def basis(self, X: Points) -> _core.Gram:
        """An operator with a row for each point, and `size` columns."""

    @abstractmethod
    def transform(self, X: Points) -> Floats:
        """The features, of shape (rows, size)."""

    @abstractmethod
    def coefficients(self, w: Floats) -> Floats:
        """W w, for weights of shape (size, k)."""

    @abstractmethod
    def project(self, X: Rows, V: Floats) -> Floats:
        """phi(X)' V, for any number of rows."""

    @abstractmethod
    def squared_norms(self, X: Points) -> Floats:
        """A bound on |phi(x)|^2 for each row."""

    @abstractmethod
    def gradient(self, X: Rows, coefficients: Floats) -> Floats:
        """That of `evaluate`, with shape (rows, k, features)."""

    @property
    def deferred(self) -> Floats | None:
        """The lower triangle L with `summand` = features L', or None if they are the same."""
        return None

    def summand(self, X: Points) -> Floats:
        """The columns whose moments are added up."""
        return self.transform(X) if self.deferred is None else self.basis(X).entries()

    def evaluate(self, X: Rows, coefficients: Floats) -> Floats:
        """basis(X) times the coefficients, for any number of rows."""
        product, V = np.empty((X.shape[0], coefficients.shape[1])), np.asfortranarray(coefficients)
        for rows, block in blocks(X, len(V), self.kernel):
            product[rows] = self.basis(block).apply(V)
        return product


@dataclass(frozen=True, eq=False)
class Nystroem(FeatureMap):
    """The basis is k(x, centres), and W W' is the inverse of k(centres, centres)."""

    kernel: Kernel
    centres: Points
    whitening: Floats  # W, an upper triangle
    factor: Floats | None  # W^-T, where that is well enough conditioned to be `deferred`

    @classmethod
    def on(cls, kernel: Kernel, centres: Rows) -> "Nystroem":
        """Centres that repeat, or that the others explain, are left out."""
        centres = float_rows(centres, kernel=kernel)
        require_memory(4 * centres.shape[0] ** 2)
        K = kernel.operator(centres).entries()
        diagonal = K.diagonal().copy()
        require_definite(diagonal, abs(diagonal))
        norms = np.sqrt(np.where(diagonal > 0, diagonal, 1))
        K /= norms
        K /= norms[:, None]
        L, order, rank, _ = lapack.dpstrf(K.T, tol=DEPENDENT, lower=1, overwrite_a=1)
        if rank == 0 or not diagonal.any():  # the kernel is zero
            return cls(kernel, centres[:1].copy(), np.zeros((1, 1)), None)
        require_definite(1 - np.square(L[rank:, :rank]).sum(axis=1), 1.0)
        kept = order[:rank] - 1
        W = np.triu(lapack.dtrtri(L[:rank, :rank], lower=1)[0].T)
        factor = None
        if np.einsum("ij,ij->", W, W) <= _MOST_MAGNIFICATION:
            factor = np.multiply(np.triu(L[:rank, :rank].T), norms[kept], order="C").T
        return cls(kernel, centres[kept], np.ascontiguousarray(W / norms[kept, None]), factor)

    def plain(self) -> dict[str, Any]:
        return {"name": "nystroem", "whitening": self.whitening}

    @property
    def size(self) -> int:
        return len(self.whitening)

    @property
    def deferred(self) -> Floats | None:
        return self.factor

    def basis(self, X: Points) -> _core.Gram:
        return self.kernel.operator(X, self.centres)

    def transform(self, X: Points) -> Floats:
        return times_triangle(self.basis(X).entries(), self.whitening)

    def coefficients(self, w: Floats) -> Floats:
        return _times(self.whitening, w)

    def project(self, X: Rows, V: Floats) -> Floats:
        sums = np.zeros((self.size, V.shape[1]))
        for rows, block in blocks(X, self.size, self.kernel):
            sums += self.kernel.operator(self.centres, block).apply(V[rows])
        return _core.product(self.whitening.T, sums)

    def squared_norms(self, X: Points) -> Floats:
        return self.kernel.operator(X).diagonal()

    def gradient(self, X: Rows, coefficients: Floats) -> Floats:
        return expansion_gradient(self.kernel, X, self.centres, coefficients)


@dataclass(frozen=True, eq=False)
class Fourier(FeatureMap):
    """phi(x) = sqrt(2 / m) cos((x - origin) frequencies + phases), which needs no whitening.

    A frequency serves two features a quarter turn apart, which halves the variance near k = 1.
    """

    frequencies: Floats  # (d, m)
    phases: Floats  # (m,)
    origin: Floats  # (d,)
    centres = kernel = None

    @classmethod
    def drawn(cls, kernel: Kernel, X: Rows, size: int, rng: np.random.Generator) -> "Fourier":
        """Of X, only the width is used, and roughly where the rows lie."""
        shape, gamma = (X.shape[1], (size + 1) // 2), kernel.gamma[:, None]
        require_memory(3 * shape[0] * size, 'lower n_components, or use sketch="nystroem"')
        if kernel.traits.frequencies == "cauchy":
            frequencies = gamma * rng.standard_cauchy(shape)
        else:
            frequencies = np.sqrt(2 * gamma) * rng.standard_normal(shape)
            if freedom := kernel.traits.freedom:
                frequencies /= np.sqrt(rng.chisquare(freedom, shape[1]) / freedom)
        phases = rng.uniform(0, 2 * np.pi, (shape[1], 1)) + np.array([0, np.pi / 2])
        origin = np.zeros(shape[0]) if sparse.issparse(X) else _origin(kernel, float_rows(X))
        paired = np.ascontiguousarray(np.repeat(frequencies, 2, axis=1)[:, :size])
        return cls(paired, phases.ravel()[:size].copy(), origin)

    def plain(self) -> dict[str, Any]:
        return {"name": "fourier", **vars(self)}

    @property
    def size(self) -> int:
        return len(self.phases)

    def basis(self, X: Points) -> _core.Gram:
        return _core.dense_gram(self.transform(X), False)

    def transform(self, X: Points) -> Floats:
        return self._waves(X, np.cos)

    def gradient(self, X: Rows, coefficients: Floats) -> Floats:
        gradients = np.empty((X.shape[0], coefficients.shape[1], X.shape[1]))
        for rows, block in blocks(X, self.size):
            sines = self._waves(block, np.sin)
            for target, column in enumerate(coefficients.T):
                gradients[rows, target] = _times(sines, -(self.frequencies * column).T)
        return gradients

    def _waves(self, X: Points, wave: np.ufunc) -> Floats:
        if sparse.issparse(X):
            angles = X @ self.frequencies - np.einsum("i,ij->j", self.origin, self.frequencies)
        else:
            angles = _times(X - self.origin, self.frequencies)
        angles = np.add(angles, self.phases, order="C")
        if not np.isfinite(angles).all():
            raise ValueError("X is too large for Fourier features: scale it down, or lower gamma")
        wave(angles, out=angles)
        angles *= np.sqrt(2 / self.size)
        return np.asarray(angles)

    def coefficients(self, w: Floats) -> Floats:
        return w

    def project(self, X: Rows, V: Floats) -> Floats:
        sums = np.zeros((self.size, V.shape[1]))
        for rows, block in blocks(X, self.size):
            sums += _times(np.ascontiguousarray(self.transform(block).T), V[rows])
        return sums

    def squared_norms(self, X: Points) -> Floats:
        return np.full(X.shape[0], 1 + self.size % 2 / self.size)


def _origin(kernel: Kernel, X: Floats) -> Floats:
    """A round point near the rows. Measuring from it keeps an offset's rounding out of the angles.

    It is 0 for ordinary data, and too coarse to tell anything of a row.
    """
    middle = np.sort(X, axis=0)[len(X) // 2]
    with np.errstate(all="ignore"):
        step = 2 ** np.ceil(_ORIGIN_BITS - np.log2(kernel.gamma) / kernel.traits.gamma_power)
        origin = np.rint(middle / step) * step
    return np.where(np.isfinite(origin), origin, 0)


def rebuild(plain: dict[str, Any], kernel: Kernel, centres: Points) -> FeatureMap:
    """A stored map. A batch model stores no whitening, since it only evaluates the basis."""
    if plain["name"] == "nystroem":
        return Nystroem(kernel, centres, plain.get("whitening", np.empty((0, 0))), None)
    return Fourier(plain["frequencies"], plain["phases"], plain["origin"])


def expansion_gradient(kernel: Kernel, X: Rows, Z: Points, C: Floats) -> Floats:
    """Of k(x, Z) C at the rows of X, with shape (rows, k, features)."""
    gradients = np.zeros((X.shape[0], C.shape[1], X.shape[1]))
    for columns, centres in dense_blocks(Z):
        for rows, points in dense_blocks(X):
            gradients[rows] += kernel.gradient(points, centres, C[columns])
    return gradients


def squared_norms(features: FeatureMap, X: Rows) -> Floats:
    return np.concatenate(
        [features.squared_norms(block) for _, block in blocks(X, 1, features.kernel)]
    )


def require_definite(unexplained: Floats, whole: Any) -> None:
    """What centres leave of k(x, x) is negative only by rounding, or for an indefinite kernel."""
    if (unexplained < -0.01 * whole).any():
        raise ValueError(
            "the kernel matrix is not positive semi-definite (it is indefinite), so it has no "
            "features: check the kernel and its parameters"
        )


def times_triangle(A: Floats, U: Floats) -> Floats:
    """A U, for an upper triangle U."""
    product = np.empty((len(A), len(U)))
    for first in range(0, len(U), _COLUMNS_TOGETHER):
        end = first + _COLUMNS_TOGETHER  # the triangle has only zeros below this row
        product[:, first:end] = _times(np.ascontiguousarray(A[:, :end]), U[:end, first:end])
    return product


def _times(A: Floats, V: Floats) -> Floats:
    """A V on the core's threads. BLAS has its own, which would spin against them."""
    return _core.dense_gram(A, False).apply(V)
