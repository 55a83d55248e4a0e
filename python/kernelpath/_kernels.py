"""A kernel with its parameters, and the core's matrix-free operator for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from . import _core
from ._typing import AnyArray, Floats, Indices, Points
from ._validation import (
    check_choice,
    check_dense,
    check_integer,
    check_number,
    check_targets,
)

_ALIASES = {"polynomial": "poly"}


@dataclass(frozen=True)
class Kernel:
    """Checked parameters. `gamma` has an entry for each feature, or one for all of them.

    Pickles name this class and its four fields.
    """

    function: str | Callable[[Points, Points], Any]
    gamma: Floats
    degree: int
    coef0: float

    @classmethod
    def named(cls, kernel: Any) -> "Kernel":
        """With default parameters: enough to ask for the traits that do not depend on them."""
        if not callable(kernel):
            kernel = _ALIASES.get(kernel, kernel) if isinstance(kernel, str) else kernel
            check_choice(kernel, "kernel", [*_core.kernel_names, "precomputed"])
        return cls(kernel, np.ones(1), 3, 1.0)

    @classmethod
    def checked(cls, kernel: Any, gamma: Any, degree: Any, coef0: Any, features: int) -> "Kernel":
        named = cls.named(kernel)
        lowest, highest = named.traits.lowest_degree, named.traits.highest_degree
        return cls(
            named.function,
            _checked_gamma(gamma, features),
            check_integer(degree, "degree", at_least=lowest, at_most=highest),
            check_number(coef0, "coef0"),
        )

    @property
    def traits(self) -> _core.KernelTraits:
        """See cpp/kernelpath/kernels/traits.hpp. A function or a matrix promises nothing."""
        if callable(self.function) or self.is_precomputed:
            return _core.KernelTraits()
        return _core.kernel_traits(self.function, self.degree, self.coef0)

    @property
    def is_precomputed(self) -> bool:
        return self.function == "precomputed"

    @property
    def is_linear(self) -> bool:
        return self.traits.is_linear

    @property
    def has_width(self) -> bool:
        return self.traits.has_width

    @property
    def holds_constant(self) -> bool:
        return self.traits.holds_constant

    def narrowed(self, factor: float) -> "Kernel":
        return replace(self, gamma=factor * self.gamma)

    def operator(self, X: Points, Z: Points | None = None) -> _core.Gram:
        """k(X, Z), or the symmetric k(X, X). The arrays are borrowed, not copied."""
        symmetric = Z is None
        if self.is_precomputed:  # of Z, only whether there is one matters
            return matrix_operator(X, "the precomputed kernel X", symmetric)
        if Z is None:
            Z = X
        elif X.dtype != Z.dtype:
            X, Z = X.astype(np.float64), Z.astype(np.float64)
        if callable(self.function):
            return _callable_operator(self.function, X, Z, symmetric)
        if sparse.issparse(X) or sparse.issparse(Z):
            rows = _csr_parts(X)
            columns = rows if symmetric else _csr_parts(Z)
            formula = self.function, self.gamma, self.degree, self.coef0
            return _core.sparse_gram(rows, columns, X.shape[1], symmetric, *formula)
        if self.traits.is_periodic:
            # Removing whole periods is exact, and keeps their rounding out of the differences.
            X = X - np.rint(X)
            Z = X if symmetric else Z - np.rint(Z)
        gamma = np.broadcast_to(self.gamma, X.shape[1])
        return _core.kernel_gram(X, Z, symmetric, self.function, gamma, self.degree, self.coef0)

    def among(self, X: Points, rows: Indices) -> _core.Gram:
        """k(X, X)[rows, rows]"""
        if self.is_precomputed:
            return _core.dense_gram(X[np.ix_(rows, rows)], True)
        return self.operator(X[rows])

    def submatrices(self, X: Points) -> _core.Submatrices:
        """k(X, X), for the core to read at the rows that it chooses."""
        return _core.Submatrices(
            X.shape[0], lambda rows: self.among(X, rows), lambda rows: self.operator(X[rows], X)
        )


def matrix_operator(K: Any, name: str, symmetric: bool) -> _core.Gram:
    """An operator that reads stored kernel values."""
    K = check_dense(K, name)
    if symmetric:
        if K.shape[0] != K.shape[1]:
            raise ValueError(f"{name} must be square, but has shape {K.shape}")
        _core.require_symmetric_and_bounded(K, name)
    return _core.dense_gram(K, symmetric)


def _csr_parts(X: Points) -> tuple[AnyArray, AnyArray, AnyArray]:
    X = X if sparse.issparse(X) else sparse.csr_array(X)
    indices, starts = (np.require(part, np.int64, ["C", "A"]) for part in (X.indices, X.indptr))
    return np.require(X.data, requirements=["C", "A"]), indices, starts


def _checked_gamma(gamma: Any, features: int) -> Floats:
    if gamma is None:
        return np.array([1 / features])
    if np.ndim(gamma) == 0:
        return np.array([check_number(gamma, "gamma", at_least=0)])
    if np.shape(gamma) != (features,):
        raise ValueError(f"gamma has shape {np.shape(gamma)}, but X has {features} features")
    values = check_targets(gamma, features, "gamma")
    if values.min() < 0:
        raise ValueError("gamma has negative values")
    return values.copy()


def _callable_operator(
    function: Callable[[Points, Points], Any], X: Points, Z: Points, symmetric: bool
) -> _core.Gram:
    def evaluate(rows: Points, columns: Points) -> AnyArray:
        # Copies, so that a kernel which works in place cannot change the points.
        values = function(rows.copy(), columns.copy())
        values = values.toarray() if sparse.issparse(values) else values
        expected = (rows.shape[0], columns.shape[0])
        if np.shape(values) != expected:
            raise ValueError(
                f"kernel must map two blocks of rows to a matrix: it returned shape "
                f"{np.shape(values)} where {expected} was expected"
            )
        return check_dense(values, "the kernel's output").astype(X.dtype, copy=False)

    if symmetric:
        # Only one triangle is ever computed, so a sample has to show any asymmetry.
        sample = X[:: max(X.shape[0] // 128, 1)]
        _core.require_symmetric_and_bounded(evaluate(sample, sample), "the kernel's output")
    return _core.callback_gram(
        X.shape[0],
        Z.shape[0],
        symmetric,
        X.dtype == np.float32,
        lambda top, bottom, left, right: evaluate(X[top:bottom], Z[left:right]),
    )
