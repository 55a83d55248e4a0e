"""A fold's least-squares problem as one dense symmetric matrix, and the maps from its solutions."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from .. import _core, _system
from .._matrices import ExactMatrix
from .._select.problem import Problem
from .._typing import Floats

# An eigenvalue of the features' moments below this share of the largest is their rounding.
NULL_EIGENVALUE = 1e-15
# The matrices that a dense solver holds beside K: its own, the eigenvectors and LAPACK's work.
DENSE_SQUARES, CHOLESKY_SQUARES = 4, 2
# NumPy's solver lets other threads run, and shares its own with the products here. SciPy's does
# neither, but it spares a large matrix the copies.
COPIED_SIZE = 1500


class Eigensystem(NamedTuple):
    """The arguments of the core's DenseSpectrum. The maps are in Fortran order."""

    values: Floats
    targets: Floats
    outside: Floats
    means: Floats
    to_coefficients: Floats
    to_held_out: Floats


def decomposed(A: Floats) -> tuple[Floats, Floats]:
    """The ascending eigenvalues and the vectors of a lower triangle, which may be overwritten."""
    if len(A) <= COPIED_SIZE:
        values, vectors = np.linalg.eigh(A)
        return values, np.asfortranarray(vectors)
    values, vectors = eigh(A, driver="evd", overwrite_a=True, check_finite=False)
    return values, vectors


def by_features(problem: Problem) -> bool:
    """Whether the d x d matrix of the linear kernel's features is the smaller one."""
    K = problem.K
    return isinstance(K, ExactMatrix) and K.kernel.is_linear and K.X.shape[1] < problem.n


def dense_bytes(problem: Problem, squares: int) -> float:
    """The memory for this many matrices of the system's size, beside K or the features."""
    assert isinstance(problem.K, ExactMatrix)
    rows, held_out = len(problem.Y), sum(len(fold.held_out) for fold in problem.folds)
    size = problem.K.X.shape[1] if by_features(problem) else problem.n
    return 8.0 * size * (squares * size + held_out + (3 if size < problem.n else 1) * rows)


def require_memory(problem: Problem, squares: int, purpose: str, remedy: str) -> None:
    _system.require_memory(
        dense_bytes(problem, squares), f"{purpose} on {problem.n:,} rows", remedy
    )


class KernelSystem:
    """A = S K S on a fold's training rows, with S = diag(sqrt(p)). A solution z has c = S z."""

    def __init__(self, problem: Problem, K: Floats, f: int) -> None:
        self._problem, self._K, self._fold = problem, K, problem.folds[f]
        p = self._fold.p
        self._rows = np.flatnonzero(p)
        self._roots = np.sqrt(p[self._rows])
        self._means = (p @ K[: problem.n])[self._rows] if problem.is_free else 0 * self._roots
        self.targets = self._roots[:, None] * problem.centred(f)[self._rows]

    def matrix(self, lift: float = 0) -> Floats:
        """A free intercept centres A. The constant then has the eigenvalue 0, or `lift`."""
        A = self._K.take(self._rows, axis=0).take(self._rows, axis=1)
        if self._problem.is_free:
            A -= self._means
            A -= (self._means - self._roots**2 @ self._means - lift)[:, None]
        A *= self._roots
        A *= self._roots[:, None]
        return np.asarray(A.T)

    def maps(self, Z: Floats, *, with_coefficients: bool) -> tuple[Floats, Floats, Floats]:
        """For each solution: its function's mean, its coefficients, and its held-out values."""
        if self._problem.is_free:  # rounding along the constant would meet the uncentred K
            Z -= np.outer(self._roots, self._roots @ Z)
        Z *= self._roots[:, None]
        held_out = self._K.take(self._fold.held_out, axis=0).take(self._rows, axis=1) - self._means
        C = np.zeros((self._problem.n if with_coefficients else 0, Z.shape[1]), order="F")
        if with_coefficients:
            C[self._rows] = Z
        return self._means @ Z, C, np.asfortranarray((Z.T @ held_out.T).T)

    def eigensystem(self, *, with_coefficients: bool) -> Eigensystem:
        size = self._roots**2 @ abs(self._K.diagonal()[self._rows])
        values, U = decomposed(self.matrix(lift=2 * size or 1.0))
        if self._problem.is_free:  # the constant was lifted above the rest, to be dropped here
            values, U = values[:-1], U[:, :-1]
        if not size and not self._K.any():  # all that is left is the rounding of that lift
            values[:] = 0
        largest = max(values.max(initial=0), self._problem.centring or 0)
        _core.require_nearly_definite(values.min(initial=0), largest)
        targets, outside = U.T @ self.targets, np.zeros(self._problem.k)
        return Eigensystem(
            values, targets, outside, *self.maps(U, with_coefficients=with_coefficients)
        )


def features_eigensystem(
    problem: Problem, X: Floats, f: int, *, with_coefficients: bool
) -> Eigensystem:
    """With the thin decomposition S X = U sqrt(theta) V', which is found from X' P X."""
    fold, p = problem.folds[f], problem.folds[f].p
    rows = np.flatnonzero(p)
    roots = np.sqrt(p[rows])[:, None]
    mean = p @ X[: problem.n] if problem.is_free else np.zeros(X.shape[1])
    A, b = X[rows], problem.centred(f)[rows]
    A -= mean
    A *= roots
    b *= roots
    with np.errstate(over="ignore", invalid="ignore"):
        C = A.T @ A
    if not np.isfinite(C).all():
        raise ValueError("the kernel's values overflow float64: scale X down")
    values, V = decomposed(C.T)
    first = np.searchsorted(values, NULL_EIGENVALUE * values[-1], side="right")
    values, V = values[first:], V[:, first:]
    singular = np.sqrt(values)
    U = (V.T @ A.T).T / singular if with_coefficients else None
    targets = V.T @ (A.T @ b) / singular[:, None] if U is None else U.T @ b
    outside = np.maximum(np.einsum("ij,ij->j", b, b) - np.einsum("ij,ij->j", targets, targets), 0)
    coefficients = np.zeros((0 if U is None else problem.n, len(values)), order="F")
    if U is not None:
        coefficients[rows] = roots * U
    V *= singular
    held_out = np.asfortranarray((V.T @ (X[fold.held_out] - mean).T).T)
    return Eigensystem(values, targets, outside, mean @ V, coefficients, held_out)


def dense_rows(problem: Problem) -> Floats:
    """The features or else K, for the training rows and then the validation rows, in float64."""
    K = problem.K
    assert isinstance(K, ExactMatrix)
    parts = [K.X] if K.X_val is None else [K.X, K.X_val]
    if by_features(problem):
        parts = [X.toarray() if sparse.issparse(X) else X for X in parts]
    else:
        parts = [
            K.kernel.operator(X, Z).entries() for X, Z in zip(parts, (None, K.X), strict=False)
        ]
    return np.asarray(parts[0] if len(parts) == 1 else np.vstack(parts), float)


def eigensystem(problem: Problem, rows: Floats, f: int) -> Eigensystem:
    """`rows` is from `dense_rows`. Only the kept fold is asked for coefficients."""
    if by_features(problem):
        return features_eigensystem(problem, rows, f, with_coefficients=f == problem.kept)
    return KernelSystem(problem, rows, f).eigensystem(with_coefficients=f == problem.kept)
