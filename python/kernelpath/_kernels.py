"""A kernel with its parameters, and the core's matrix-free operator for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from . import _core
from ._callables import REQUIRED, callable_operator, keywords
from ._typing import AnyArray, Floats, Indices, Points
from ._validation import (
    check_choice,
    check_dense,
    check_integer,
    check_number,
    check_targets,
    is_default,
)

_ALIASES = {"polynomial": "poly"}
NAMES = (*_core.kernel_names, "precomputed", *_ALIASES)
_DEFAULTS = {"gamma": "spread", "degree": 3, "coef0": 1.0}

# On 2,048 bits of which 2.4% are set, a sparse entry took a fifth of the time of a dense one.
_FEWEST_SPARSE_FEATURES, _MOST_SPARSE_SHARE = 512, 0.06


@dataclass(frozen=True)
class Kernel:
    """Checked parameters. `gamma` has an entry for each feature, or one for all of them.

    Pickles name this class and its fields.
    """

    function: str | Callable[..., Any]
    gamma: Floats
    degree: int
    coef0: float
    passed: tuple[str, ...] = ()  # which of those three a callable gets as keywords

    @classmethod
    def named(cls, kernel: Any) -> "Kernel":
        """With default parameters: enough to ask for the traits that do not depend on them."""
        if not callable(kernel):
            kernel = _ALIASES.get(check_choice(kernel, "kernel", NAMES), kernel)
        return cls(kernel, np.ones(1), 3, 1.0)

    @classmethod
    def checked(
        cls,
        kernel: Any,
        gamma: Any,
        degree: Any,
        coef0: Any,
        features: int,
        passed: tuple[str, ...] = (),
    ) -> "Kernel":
        named = cls.named(kernel)
        lowest, highest = named.traits.lowest_degree, named.traits.highest_degree
        return cls(
            named.function,
            _checked_gamma(gamma, features),
            check_integer(degree, "degree", at_least=lowest, at_most=highest),
            check_number(coef0, "coef0"),
            passed,
        )

    @classmethod
    def asked(
        cls, given: dict[str, Any], features: int, measured: Callable[["Kernel"], Floats]
    ) -> "Kernel":
        """From a user's arguments. `measured` gives the gamma that a name such as "spread" means.

        A callable gets those that it takes and that the user set, and else keeps its own defaults.
        """
        named, gamma = cls.named(given["kernel"]), given["gamma"]
        given = given | {"gamma": "spread"} if is_default(gamma, "scale") else given
        own = keywords(named.function) if callable(named.function) else {}
        passed = tuple(
            name
            for name, default in _DEFAULTS.items()
            if name in own and (own[name] is REQUIRED or not is_default(given[name], default))
            # Otherwise degree=3 would mean the function's own default, and degree=4 would mean 4.
            if name == "gamma" or own[name] is REQUIRED or is_default(own[name], default)
        )
        is_measured = False
        if isinstance(gamma, str):
            gamma = own.get("gamma", REQUIRED if named.has_width else 1.0)
            is_measured = gamma is REQUIRED
            gamma = gamma if gamma is None or isinstance(gamma, Real) else 1.0
        kernel = cls.checked(
            named.function, gamma, given["degree"], given["coef0"], features, passed
        )
        if is_measured:
            return replace(kernel, gamma=measured(kernel))
        return kernel if named.has_width or "gamma" in own else replace(kernel, gamma=named.gamma)

    def reads(self, name: str) -> bool:
        """Whether "gamma", "degree" or "coef0" enters the kernel."""
        if not self.is_built_in:
            return name in self.passed
        return _enters(str(self.function), name)

    def idle(self, given: dict[str, Any]) -> dict[str, str]:
        """The arguments that the user set and that do not enter, each with the reason."""
        reason = f"kernel={self.function!r} has none"
        if callable(self.function):
            reason = "the kernel's function does not get it, so bind it with functools.partial"
        # None is scikit-learn's default for gamma, and 1 is the gamma_ of a kernel that has none.
        unset = {name: [default] for name, default in _DEFAULTS.items()}
        unset["gamma"] += ["scale", None, 1.0]
        return {
            name: reason
            for name, values in unset.items()
            if not any(is_default(given[name], value) for value in values) and not self.reads(name)
        }

    @property
    def traits(self) -> _core.KernelTraits:
        """See cpp/kernelpath/kernels/traits.hpp. A function or a matrix promises nothing."""
        if not self.is_built_in:
            return _core.KernelTraits()
        return _core.kernel_traits(str(self.function), self.degree, self.coef0)

    @property
    def is_precomputed(self) -> bool:
        return self.function == "precomputed"

    @property
    def is_built_in(self) -> bool:
        return not (callable(self.function) or self.is_precomputed)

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
        Z = X if Z is None else Z
        if callable(self.function):
            gamma = float(self.gamma[0]) if len(self.gamma) == 1 else self.gamma
            values = {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
            function = partial(self.function, **{name: values[name] for name in self.passed})
            return callable_operator(function, X, Z, symmetric)
        self.require_domain(X, Z)
        if X.dtype != Z.dtype:
            X, Z = X.astype(np.float64), Z.astype(np.float64)
        if sparse.issparse(X) or sparse.issparse(Z) or self._skips_zeros(Z):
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

    def _skips_zeros(self, X: Points) -> bool:
        """Whether dense rows are so empty that the sparse code repays their conversion."""
        if not self.traits.suits_bits or X.shape[1] < _FEWEST_SPARSE_FEATURES:
            return False
        return bool((X[:: len(X) // 32 + 1] != 0).mean() < _MOST_SPARSE_SHARE)

    def require_domain(self, *points: Points) -> None:
        if self.traits.needs_amounts and (lowest := min(X.min() for X in points)) < 0:
            raise ValueError(
                f"kernel={self.function!r} compares counts or shares, but X has negative values, "
                f"down to {lowest:.3g}. Do not centre X"
            )

    def gradient(self, X: Floats, Z: Floats, C: Floats) -> Floats:
        """Of k(x, Z) C at each row of X, with shape (rows, columns of C, features)."""
        self.require_domain(X)
        if self.traits.is_periodic:
            X, Z = X - np.rint(X), Z - np.rint(Z)
        gamma = np.broadcast_to(self.gamma, X.shape[1])
        flat = _core.kernel_gradient(X, Z, C, str(self.function), gamma, self.degree, self.coef0)
        return flat.reshape(len(X), C.shape[1], -1)

    def among(self, X: Points, rows: Indices) -> _core.Gram:
        """k(X, X)[rows, rows]"""
        if self.is_precomputed:
            return _core.dense_gram(X[np.ix_(rows, rows)], True)
        return self.operator(X[rows])

    def submatrices(self, X: Points, X_val: Points | None = None) -> _core.Submatrices:
        """k(X, X), for the core to read at the rows that it chooses. X_val adds columns."""
        if X_val is None:
            everything = X
        elif sparse.issparse(X) or sparse.issparse(X_val):
            everything = sparse.csr_array(sparse.vstack([sparse.csr_array(A) for A in (X, X_val)]))
        elif not self.is_precomputed:
            everything = np.concatenate([X, X_val])

        def rows_of(rows: Indices) -> _core.Gram:
            if self.is_precomputed and X_val is not None:
                return self.operator(np.hstack([X[rows], X_val[:, rows].T]), X)
            return self.operator(X[rows], everything)

        size = X.shape[0] + (0 if X_val is None else X_val.shape[0])
        return _core.Submatrices(size, lambda rows: self.among(X, rows), rows_of)


@cache
def _enters(function: str, name: str) -> bool:
    """The formula is asked, so that no list of kernels has to be kept."""
    kernel, X = Kernel.named(function), np.array([[0.1, 0.2], [0.4, 0.3]])
    other = replace(kernel, **{name: getattr(kernel, name) + 1})
    return not np.array_equal(kernel.operator(X).entries(), other.operator(X).entries())


def matrix_operator(K: Any, name: str, symmetric: bool) -> _core.Gram:
    """An operator that reads stored kernel values."""
    K = check_dense(K, name)
    if symmetric:
        if K.shape[0] != K.shape[1]:
            raise ValueError(f"{name} must be square, but has shape {K.shape}")
        _core.require_symmetric_and_bounded(K, name)
    return _core.dense_gram(K, symmetric)


def _csr_parts(X: Points) -> tuple[AnyArray, AnyArray, AnyArray]:
    if not sparse.issparse(X):  # SciPy's conversion takes five times as long
        places, (n, d) = np.flatnonzero(X != 0), X.shape
        return X.ravel()[places], places % d, np.searchsorted(places, np.arange(n + 1) * d)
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
