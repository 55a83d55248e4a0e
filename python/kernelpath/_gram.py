"""The Gram matrix as a SciPy linear operator."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator

from . import _core, _system
from ._caching import choose_storage, entry_cost
from ._callables import own_rows
from ._cuda.gram import DeviceGram, require_supported
from ._dask.shares import SharedGram
from ._frames import names_of, require_same_order
from ._kernels import Kernel
from ._matrices import OperatorMatrix
from ._times import counted, time_units
from ._typing import AnyArray, Floats
from ._validation import BACKENDS, check_choice, check_number, check_points, check_targets, width
from ._warnings import warn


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
        "tanimoto", "cosine", "chi2", "precomputed" (X is the matrix), or a function that maps two
        blocks of rows to a matrix, such as a kernel of `sklearn.gaussian_process`.
        A function gets rows of any type, such as strings. If it takes `gamma`, it gets that too.
    gamma : float or (d,) array, optional
        The inverse squared length scale, or one for each feature. None means 1 / d.
    degree, coef0
        The power and constant of "poly". `degree` is also the order of "spline".
    storage : "auto", "free" or "cached"
        Whether products compute the entries or read one stored triangle. "auto" caches a
        symmetric matrix where that is faster and takes under half of the free memory.
    backend : "cpu", "cuda" or "dask"
        "cuda" keeps the points on an NVIDIA GPU, and computes every product there. It needs CuPy,
        dense points and a built-in kernel, and never caches.
        "dask" shares the products among the workers of the current `dask.distributed.Client`,
        which keep their shares until this matrix is deleted. Each chooses its own storage.

    Attributes
    ----------
    storage : "free" or "cached"
        What was chosen. A cache is filled by the first product.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> K = kp.Gram([[0.0], [1.0]], kernel="rbf", gamma=1.0)
    >>> K.toarray().round(3).tolist()
    [[1.0, 0.368], [0.368, 1.0]]
    >>> (K @ np.ones(2)).round(3).tolist()
    [1.368, 1.368]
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
        check = own_rows if callable(kernel) else check_points
        require_same_order(Z, names_of(X), "Z", "X has")
        units, X = time_units(X), check(X, copy=True)
        if isinstance(gamma, str):
            check_number(gamma, "gamma")
        given = {"kernel": kernel, "gamma": gamma, "degree": degree, "coef0": coef0}
        if gamma is None:
            given["gamma"] = "spread"  # which is not passed to a callable
        formula = Kernel.asked(given, width(X), lambda _: np.array([1 / width(X)]))
        if not formula.is_built_in:  # named kernels share one set of arguments
            for name, reason in formula.idle(given).items():
                warn(f"{name} has no effect: {reason}. Leave {name} out.")
        if Z is not None:
            if formula.is_precomputed:
                raise ValueError('Z has no meaning with kernel="precomputed"')
            if X.ndim == 1:
                Z = own_rows(Z, "Z", flat=True, copy=True)
            else:
                Z = check(counted(Z, "Z", units), "Z", copy=True)
            if width(Z) != width(X):
                raise ValueError(f"Z has {width(Z)} features, but X has {width(X)}")
        self._build(X, Z, formula, storage, backend)

    def _build(self, X: Any, Z: Any, kernel: Kernel, storage: str, backend: str) -> None:
        self._kernel, self.backend = kernel, check_choice(backend, "backend", BACKENDS)
        if Z is not None:
            if X.dtype != Z.dtype and X.dtype.kind == Z.dtype.kind == "f":
                X, Z = X.astype(np.float64), Z.astype(np.float64)
            plain = not any(sparse.issparse(part) or part.dtype == object for part in (X, Z))
            if plain and X.dtype == Z.dtype and np.array_equal(X, Z):
                Z = None
        elif self._kernel.is_precomputed and X.shape[0] != X.shape[1]:
            Z = X[:1].T  # stands for the columns, of which only the number is known
        self._X, self._Z = X, Z
        self._entries = self._kernel.operator(X, Z)
        if backend == "cuda":
            require_supported(self._kernel, X, Z, storage=storage)
            self._on_device = DeviceGram(self._kernel, X, Z)
            self.storage, self._products = "free", self._on_device.operator()
        elif backend == "dask":
            shared = SharedGram(self._kernel, X, Z, storage)
            self.storage, self._products = shared.storage, shared.operator()
        else:
            self.storage = choose_storage(storage, self._kernel, X, Z)
        dtype = np.dtype(np.float32 if self._entries.single_precision else np.float64)
        super().__init__(dtype, (self._entries.rows, self._entries.cols))

    @cached_property
    def _products(self) -> _core.Operator:
        return self._entries.cached() if self.storage == "cached" else self._entries

    def toarray(self) -> AnyArray:
        """Return the whole matrix."""
        size = self.shape[0] * self.shape[1] * self.dtype.itemsize
        _system.require_memory(size, "the matrix", "multiply by it without forming it")
        return (self._on_device if self.backend == "cuda" else self._entries).entries()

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

    @cached_property
    def _transposed(self) -> "Gram":
        if self._kernel.is_precomputed:
            return Gram(self._X.T, kernel="precomputed")
        return _rebuild(self._Z, self._X, self._kernel, self.storage, self.backend)

    def __reduce__(self) -> tuple[Any, ...]:
        Z = None if self._kernel.is_precomputed else self._Z
        return _rebuild, (self._X, Z, self._kernel, self.storage, self.backend)


def symmetric_parts(K: Gram) -> tuple[Kernel, Any, _core.Gram]:
    """Its kernel, its rows, and the core's reader of its entries."""
    if K._Z is not None:
        raise ValueError(f"K must be square and symmetric: Gram(X), not Gram(X, Z) {K.shape}")
    return K._kernel, K._X, K._entries


def as_matrix(K: Gram) -> OperatorMatrix:
    """For a solver. This fills the cache, if there is to be one."""
    return OperatorMatrix(K._products, K.diagonal, entry_cost(K._kernel, K._X, K.storage))


def _rebuild(X: Any, Z: Any, kernel: Kernel, storage: str, backend: str = "cpu") -> Gram:
    check = own_rows if callable(kernel.function) else check_points
    X, Z = (None if part is None else check(part, copy=True) for part in (X, Z))
    gram: Gram = Gram.__new__(Gram)
    gram._build(X, Z, kernel, storage, backend)
    return gram
