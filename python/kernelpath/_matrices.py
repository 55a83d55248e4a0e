"""The kernel matrix of a fit, as the solvers see it. Nothing is computed until one asks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core, _system
from ._caching import choose_storage, entry_cost
from ._kernels import Kernel
from ._typing import Floats, Indices, Points

# In right-hand sides: about 40 features.
CHEAP_ENTRY = 25
# The rows whose eigenvalues show the rounding of K.
_DEFECT_ROWS = 512


class KernelMatrix(ABC):
    """K has a column for each training row, and a row for each of them and each validation row."""

    single_precision = False
    entry_cost = 1.0  # of one product, counted in right-hand sides; `operator` may change it
    is_sketched = False
    is_dropped = False  # whether the fitted model cannot rebuild it, and so must store its stages
    speed = 1.0  # of products, as a multiple of this machine's
    may_be_stored = False  # whether a solver may hold all of it without being asked to
    may_be_rounded = False  # whether its entries are the user's, and may have only a few digits

    @property
    def precision(self) -> str:
        return "float32" if self.single_precision else "float64"

    @property
    def epsilon(self) -> float:
        """The relative rounding of an entry."""
        return float(np.finfo(self.precision).eps)

    @abstractmethod
    def operator(self, columns: int) -> _core.Operator:
        """For products with about this many columns. Any cache lives as long as the operator."""

    @abstractmethod
    def diagonal(self) -> Floats: ...

    def defect(self, p: Floats, seed: int) -> float:
        """About how far below 0 such rounding takes an eigenvalue of K diag(p)."""
        return 0.0

    def training_submatrices(self) -> tuple[_core.Submatrices, Floats]:
        """For drawing landmarks: the square part of K, and its diagonal."""
        raise NotImplementedError

    def basis_coefficients(self, dual: Floats) -> Floats:
        """What a model stores of its dual coefficients."""
        return dual

    def release(self) -> None:  # noqa: B027
        """Free what its operators hold on a device or a cluster. New ones may be made later."""


@dataclass
class OperatorMatrix(KernelMatrix):
    """The K that a solver function was given."""

    products: _core.Operator
    read_diagonal: Callable[[], Floats] | None = None
    entry_cost: float = 1.0

    def __post_init__(self) -> None:
        self.single_precision = self.products.single_precision

    def operator(self, columns: int) -> _core.Operator:
        return self.products

    def diagonal(self) -> Floats:
        if self.read_diagonal is None:
            raise ValueError('step="bound" needs the diagonal of K, which a LinearOperator hides')
        return self.read_diagonal()


@dataclass
class ExactMatrix(KernelMatrix):
    kernel: Kernel
    X: Points
    X_val: Points | None = None
    storage: str = "auto"

    def __post_init__(self) -> None:
        self.single_precision = self.X.dtype == np.float32
        self.is_dropped, self.may_be_stored = self.kernel.is_precomputed, self.storage != "free"
        self.may_be_rounded = not self.kernel.is_built_in

    def operator(self, columns: int) -> _core.Operator:
        K, storage = self._products(self.X, None, self.storage, columns)
        self.entry_cost = entry_cost(self.kernel, self.X, storage)
        if self.X_val is None:
            return K
        return _core.Stacked(K, self._products(self.X_val, self.X, "free", columns)[0])

    def diagonal(self) -> Floats:
        return self.kernel.operator(self.X).diagonal()

    def defect(self, p: Floats, seed: int) -> float:
        if not self.may_be_rounded:
            return 0.0
        rows = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(p))[:_DEFECT_ROWS])
        roots = np.sqrt(p[rows] / p[rows].sum())
        entries = self.kernel.among(self.X, rows).entries()
        values = np.linalg.eigvalsh(roots[:, None] * entries * roots)
        _core.require_nearly_definite(values[0], values[-1])
        return max(-float(values[0]), 0.0)

    def training_submatrices(self) -> tuple[_core.Submatrices, Floats]:
        return self.kernel.submatrices(self.X), self.diagonal()

    def astype(self, dtype: type, origin: Floats | None = None) -> "ExactMatrix":
        """With its rows in that precision, after they are measured from any `origin`."""

        def cast(X: Points) -> Points:
            return (X if origin is None else X - origin).astype(dtype)

        return replace(self, X=cast(self.X), X_val=None if self.X_val is None else cast(self.X_val))

    def rows_times(self, rows: Indices, V: Floats) -> Floats:
        """K[rows] V, for some training rows."""
        return self._products(self.X[rows], self.X, "free", V.shape[1])[0].apply(V)

    def for_few_products(self) -> "ExactMatrix":
        """Filling a cache takes as long as several products, unless the entries are dear."""
        is_cheap = entry_cost(self.kernel, self.X, "free") < CHEAP_ENTRY
        return replace(self, storage="free") if is_cheap and self.storage == "auto" else self

    def factor(self, submatrices: _core.Submatrices) -> _core.Factor:
        """An empty one, for landmarks."""
        return _core.host_factor(submatrices, self.single_precision)

    def factor_memory(self) -> float:
        """The free bytes where that lies."""
        return _system.available_memory()

    def reduced(self, parts: list[Floats], shares: Floats, means: Floats) -> list[_core.Reduction]:
        """For each row s of `shares` and column u of `means`, of sum_g s_g parts_g - u u'."""
        return _core.reduced_sums(parts, shares, means)

    def _products(
        self, X: Points, Z: Any, storage: str, columns: int
    ) -> tuple[_core.Operator, str]:
        """k(X, Z), and the storage that it got."""
        storage = choose_storage(storage, self.kernel, X, Z, columns=columns)
        gram = self.kernel.operator(X, Z)
        return gram.cached() if storage == "cached" else gram, storage
