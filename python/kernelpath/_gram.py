"""The Gram matrix as a SciPy linear operator."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from . import _core, _system
from ._caching import choose_storage, entry_cost
from ._dask.shares import SharedGram
from ._kernels import Kernel
from ._typing import AnyArray, Floats
from ._validation import BACKENDS, check_choice, check_points, check_targets


class Gram(LinearOperator):
    """The matrix K[i, j] = k(X[i], Z[j]), which multiplies vectors without being formed.

    Parameters
    ----------
    X : (n, d) array or sparse matrix
        float32 computes in float32, and anything else in float64. It is copied, and a sparse
        matrix stays sparse.
    Z : (m, d) array or sparse matrix, optional
        The columns' points. Without it the matrix is symmetric, and a product costs half.
    kernel : str or callable
        "rbf", "laplacian", "poly", "linear", "matern12", "matern32", "matern52", "spline",
        "precomputed" (X is the matrix), or a function that maps two blocks of rows to a matrix.
    gamma : float or (d,) array, optional
        The inverse squared length scale, or one for each feature. None means 1 / d.
    degree, coef0
        The power and constant of "poly". `degree` is also the order of "spline".
    storage : "auto", "free" or "cached"
        Whether products compute the entries or read one stored triangle. "auto" caches a
        symmetric matrix where that is faster and takes under half of the free memory.
    backend : "cpu" or "dask"
        "dask" shares the products among the workers of the current `dask.distributed.Client`,
        which keep their shares until this matrix is deleted. Each chooses its own storage.

    Attributes
    ----------
    storage : "free" or "cached"
        What was chosen. A cache is filled by the first product.
    """

    def __init__(
        self,
        X: Any,
        Z: Any = None,
        *,
        kernel: Any = "rbf",
        gamma: Any = None,
        degree: int = 3,
        coef0: float = 1.0,
        storage: str = "auto",
        backend: str = "cpu",
    ) -> None:
        self.backend = check_choice(backend, "backend", BACKENDS)
        X = check_points(X, copy=True)
        self._kernel = Kernel.checked(kernel, gamma, degree, coef0, X.shape[1])
        if Z is not None:
            if self._kernel.is_precomputed:
                raise ValueError('Z has no meaning with kernel="precomputed"')
            Z = check_points(Z, "Z", copy=True)
            if Z.shape[1] != X.shape[1]:
                raise ValueError(f"Z has {Z.shape[1]} features, but X has {X.shape[1]}")
            if X.dtype != Z.dtype:
                X, Z = X.astype(np.float64), Z.astype(np.float64)
            if not sparse.issparse(X) and not sparse.issparse(Z) and np.array_equal(X, Z):
                Z = None
        elif self._kernel.is_precomputed and X.shape[0] != X.shape[1]:
            Z = X[:1].T  # stands for the columns, of which only the number is known
        self._X, self._Z = X, Z
        self._entries = self._kernel.operator(X, Z)
        if backend == "dask":
            shared = SharedGram(self._kernel, X, Z, storage)
            self.storage, self._products = shared.storage, shared.operator()
        else:
            self.storage = choose_storage(storage, self._kernel, X, Z)
        super().__init__(X.dtype, (self._entries.rows, self._entries.cols))

    @cached_property
    def _products(self) -> _core.Operator:
        return self._entries.cached() if self.storage == "cached" else self._entries

    @property
    def _entry_cost(self) -> float:
        return entry_cost(self._kernel, self._X, self.storage)

    def toarray(self) -> AnyArray:
        """Return the whole matrix."""
        size = self.shape[0] * self.shape[1] * self.dtype.itemsize
        if size > (free := _system.available_memory()):
            raise MemoryError(
                f"the matrix needs {size / 1e9:.3g} GB, but only {free / 1e9:.3g} GB is available"
            )
        return self._entries.entries()

    def diagonal(self) -> Floats:
        """Return k(x_i, x_i), for a symmetric matrix."""
        return self._entries.diagonal()

    def _matmat(self, V: Any) -> AnyArray:
        if sparse.issparse(V):
            raise TypeError("V must be dense: its product with a kernel matrix is")
        dtype = np.float32 if V.dtype == self.dtype == np.float32 else np.float64
        if V.shape[1] == 0:
            return np.empty((self.shape[0], 0), dtype)
        product = self._products.apply(check_targets(np.asarray(V), self.shape[1], "V"))
        if np.abs(product).max() > np.finfo(dtype).max:
            raise ValueError("K @ V overflows float32: pass V as float64")
        return product.astype(dtype, copy=False)

    def _adjoint(self) -> "Gram":
        return self if self._Z is None else self._transposed

    _transpose = _adjoint

    def _rmatvec(self, v: Any) -> Any:
        return self._adjoint().matvec(v)

    def _rmatmat(self, V: Any) -> Any:
        return self._adjoint().matmat(V)

    @cached_property
    def _transposed(self) -> "Gram":
        if self._kernel.is_precomputed:
            return Gram(self._X.T, kernel="precomputed")
        return _rebuild(self._Z, self._X, self._kernel, self.storage, self.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        Z = None if self._kernel.is_precomputed else self._Z
        return _rebuild, (self._X, Z, self._kernel, self.storage, self.backend)


def _rebuild(X: Any, Z: Any, kernel: Kernel, storage: str, backend: str = "cpu") -> Gram:
    gamma = kernel.gamma[0] if len(kernel.gamma) == 1 else kernel.gamma
    options: dict[str, Any] = {"gamma": gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    return Gram(X, Z, kernel=kernel.function, storage=storage, backend=backend, **options)
