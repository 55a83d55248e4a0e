"""Whether to cache a Gram matrix: from its shape and the free memory, never from a timing."""

import math

import numpy as np
from scipy import sparse

from . import _core, _system
from ._kernels import Kernel
from ._typing import Points
from ._validation import STORAGES, check_choice

# Costs are in vector operations for each 64 bytes of entries. One right-hand side costs two.
_READING_COST = 21
_PROFILE_COST = {4: 9, 8: 14}  # by the size of a number
_IN_PROCESSOR_CACHE = 32e6  # bytes that are read faster than any formula


def entry_cost(kernel: Kernel, X: Points, storage: str) -> float:
    """What the entries cost in one product, counted in right-hand sides."""
    per_line = 64 / _core.register_bytes
    if kernel.is_linear:
        return 1.0
    if storage == "cached" or kernel.is_precomputed:
        return _READING_COST / per_line / 2
    if callable(kernel.function) or sparse.issparse(X):
        return math.inf
    profile = _PROFILE_COST[X.dtype.itemsize] * kernel.traits.profile_cost
    return float(X.shape[1] * kernel.traits.feature_cost + profile) / 2


def choose_storage(
    storage: str,
    kernel: Kernel,
    X: Points,
    Z: Points | None = None,
    *,
    columns: int = 1,
    part: float = 1.0,
    free: float | None = None,
) -> str:
    """Resolve `storage` for products with this many columns. A cache that cannot fit raises.

    A worker holds only a `part` of the matrix, and says how many bytes it has `free`.
    """
    check_choice(storage, "storage", STORAGES)
    if storage == "free" or kernel.is_precomputed:
        return "free"
    # Rows are padded to whole panels, and diagonal squares are stored whole.
    rows = X.shape[0]
    width = rows / 2 + min(rows, 128) if Z is None else Z.shape[0]
    size = rows * (width + 64) * (4 if X.dtype == np.float32 else 8)
    free = _system.available_memory() if free is None else free
    if storage == "cached":
        if part * size > free:
            raise MemoryError(
                f'storage="cached" needs {part * size / 1e9:.3g} GB, but only {free / 1e9:.3g} GB '
                f'of memory is available; use storage="auto" or "free"'
            )
        return "cached"
    # A rectangular matrix is usually multiplied once.
    if Z is not None or kernel.is_linear:
        return "free"
    # Reading overlaps the columns' arithmetic, and computing does not.
    faster = entry_cost(kernel, X, "free") + (columns - 1) / 2 > entry_cost(kernel, X, "cached")
    if (faster or size < _IN_PROCESSOR_CACHE) and part * size < free / 2:
        return "cached"
    return "free"
