"""The exact Gram product on a GPU. The points stay there, and only vectors travel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from .. import _core
from .._kernels import Kernel
from .._typing import AnyArray, Floats, Indices, Points
from .._validation import STORAGES, check_choice
from . import tuning
from .columns import Columns
from .device import DeviceArray, device_memory, is_usable, release_memory, require_cupy
from .entries import Entries
from .fused import add_fused_product, can_fuse
from .programs import pieces
from .tiled import add_tiled_product


def _obstacle(kernel: Kernel, *points: Points | None) -> str | None:
    """Why the GPU cannot compute this kernel on these points, if it cannot."""
    if kernel.is_precomputed:
        return 'needs points, not kernel="precomputed"'
    if callable(kernel.function):
        return "needs a built-in kernel, since a Python function cannot run on the GPU"
    if not kernel.traits.suits_gpu:
        return f"has no program for kernel={kernel.function!r}"
    if any(map(sparse.issparse, points)):
        return "needs dense points, not a sparse matrix, which toarray() converts"
    return None


def can_serve(kernel: Kernel, *points: Points | None) -> bool:
    """For a fitted model, which goes on working on the CPU where the answer is no."""
    return _obstacle(kernel, *points) is None and is_usable()


def require_supported(kernel: Kernel, *points: Points | None, storage: str = "auto") -> None:
    if check_choice(storage, "storage", STORAGES) == "cached":
        raise ValueError(
            'storage="cached" needs backend="cpu" or "dask": backend="cuda" computes the entries '
            "in every product"
        )
    if reason := _obstacle(kernel, *points):
        raise ValueError(f'backend="cuda" {reason}. Otherwise use backend="cpu"')


class DeviceGram:
    """k(X, Z), or the symmetric k(X, X), on the GPU that is current when it is made.

    Its memory returns to CuPy's pool when it is collected, and to the driver on `close`.
    """

    def __init__(self, kernel: Kernel, X: Points, Z: Points | None = None) -> None:
        require_supported(kernel, X, Z)
        if Z is not None and X.dtype != Z.dtype:
            X, Z = X.astype(np.float64), Z.astype(np.float64)
        self.shape, self.dtype = (len(X), len(X if Z is None else Z)), X.dtype
        cupy = require_cupy()
        self._device, self._factors = cupy.cuda.Device(), list[DeviceArray]()
        with device_memory(f"The kernel matrix of {self.shape[1]:,} points"):
            self._entries: Entries | None = Entries(kernel, X, Z)
            if kernel.is_linear:  # K V = X (Z' V), in float64 as on the CPU
                given = [(X, self._entries.x)] + ([] if Z is None else [(Z, self._entries.z)])
                self._factors = [
                    there.original if here.dtype == float else cupy.asarray(here.astype(float))
                    for here, there in given
                ]

    def operator(self) -> _core.Operator:
        return _core.PythonOperator(*self.shape, self.dtype == np.float32, self._multiply)

    def apply(self, V: Floats) -> Floats:
        """K V, which is finite or raises. Both are float64 matrices on the host."""
        if V.ndim != 2 or len(V) != self.shape[1]:
            raise ValueError(f"V has shape {V.shape}, but K has {self.shape[1]} columns")
        product = self._multiply(np.asarray(V, np.float64))
        if not np.isfinite(product).all():
            raise self._overflow()
        return product

    def block(self, rows: Indices) -> DeviceArray:
        """K[rows, :], C-ordered and in K's precision, which stays on the device."""
        rows = np.asarray(rows, np.int64)
        if rows.ndim != 1 or ((rows < 0) | (rows >= self.shape[0])).any():
            raise ValueError(f"rows must be a vector of indices below {self.shape[0]}")
        with self._working(f"A block of {len(rows):,} rows of the kernel matrix") as K:
            out = K.cupy.empty((len(rows), K.cols), self.dtype)
            K.overflowed = K.cupy.zeros(1, np.int64)
            K.write(range(len(rows)), range(K.cols), out, K.cupy.asarray(rows))
            if K.overflowed.get()[0]:
                raise self._overflow()
            return out

    def entries(self) -> AnyArray:
        """The whole matrix, on the host."""
        matrix = np.empty(self.shape, self.dtype)
        for rows in pieces(self.shape[0], max(tuning.TILE_SIDE**2 // self.shape[1], 1)):
            self.block(np.array(rows)).get(out=matrix[rows.start : rows.stop])
        return matrix

    def close(self) -> None:
        self._entries, self._factors = None, []
        with self._device:
            release_memory()

    def _multiply(self, V: Floats) -> Floats:
        if V.shape[1] == 0:
            return np.empty((self.shape[0], 0))
        with self._working(f"A product of {len(V):,} rows and {V.shape[1]:,} columns") as K:
            if self._factors:
                return _linear_product(K.cupy, self._factors[0], self._factors[-1], V)
            columns = Columns(K, V)
            (add_fused_product if can_fuse(K, V.shape[1]) else add_tiled_product)(K, columns)
            return columns.product()

    @contextmanager
    def _working(self, purpose: str) -> Iterator[Entries]:
        if self._entries is None:
            raise ValueError("this matrix has been closed, and its points have left the GPU")
        with self._device, device_memory(purpose):
            yield self._entries

    def _overflow(self) -> ValueError:
        return ValueError(
            f"the kernel's values overflow {self.dtype} or are NaN: scale X down, or lower gamma "
            "or degree"
        )


def _linear_product(cupy: Any, X: DeviceArray, Z: DeviceArray, V: Floats) -> Floats:
    weights = cupy.cublas.gemm("T", "N", Z, cupy.asarray(np.asfortranarray(V).T).T)
    return np.asarray(cupy.cublas.gemm("N", "N", X, weights).T.get().T)
