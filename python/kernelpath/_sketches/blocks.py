"""Reading X a block at a time, and sampling its rows."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .. import _system
from .._kernels import Kernel
from .._typing import AnyArray, Floats, Indices, Points, Rows
from .._validation import width

# A block of 16 MB stays in the last cache, and the allocator reuses it.
_BLOCK_ENTRIES = 2**21


def block_height(X: Rows, columns: int) -> int:
    """How many rows to take together, where each becomes this many numbers."""
    numbers = max(columns, 1 if sparse.issparse(X) else width(X))
    return int(np.clip(_BLOCK_ENTRIES // numbers, 256, 16384))


def float_rows(
    X: Rows, rows: slice | AnyArray = slice(None), kernel: Kernel | None = None
) -> Points:
    """Some rows in float64, whatever X's own type and order. A callable `kernel` keeps its own."""
    taken = X[rows]
    if kernel is not None and callable(kernel.function) and taken.dtype.kind != "f":
        return taken
    if sparse.issparse(taken):
        return taken.astype(np.float64, copy=False)
    return np.require(taken, np.float64, ["C", "A", "E"])


def blocks(X: Rows, columns: int, kernel: Kernel | None = None) -> Iterator[tuple[slice, Points]]:
    height = block_height(X, columns)
    for first in range(0, X.shape[0], height):
        rows = slice(first, min(first + height, X.shape[0]))
        yield rows, float_rows(X, rows, kernel)


def dense_blocks(X: Rows) -> Iterator[tuple[slice, Floats]]:
    height = max(_BLOCK_ENTRIES // X.shape[1], 1)
    for first in range(0, X.shape[0], height):
        block = float_rows(X, rows := slice(first, first + height))
        yield rows, block.toarray() if sparse.issparse(block) else block


def filled_columns(X: Rows) -> tuple[Rows, Indices | slice]:
    """Sparse rows without their empty columns, of which there may be millions, and which remain."""
    if not sparse.issparse(X) or not X.nnz:
        return X, slice(None)
    columns, places = np.unique(X.indices, return_inverse=True)
    return sparse.csr_array((X.data, places, X.indptr), (X.shape[0], len(columns))), columns


def spaced_rows(n: int, most: int) -> Indices:
    """At most this many of n rows, evenly spaced from the first to the last."""
    return np.linspace(0, n - 1, min(n, most)).astype(np.intp)


def sample(importance: Floats, count: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About `count` distinct rows in order, and each one's chance of having been taken.

    The chances are proportional to `importance`, up to a chance of 1.
    """
    if np.count_nonzero(importance) <= count:
        rows = np.flatnonzero(importance)
        return rows, np.ones(len(rows))
    chances = importance / importance.max()
    chances *= count / chances.sum()
    while chances.max() > 1.01:  # what exceeds certainty is shared among the others
        certain = chances >= 1
        left, rest = count - np.count_nonzero(certain), chances.sum(where=~certain)
        chances[certain] = 0
        chances = chances / rest * left if rest > 0 else chances
        chances[certain] = 1
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return rows, np.minimum(chances[rows], 1)


def require_memory(numbers: float, advice: str = "lower n_components") -> None:
    _system.require_memory(8 * numbers, "the sketch", advice)
