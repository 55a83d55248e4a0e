"""Dask collections as arguments, and as results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._typing import AnyArray, Points
from .cluster import Parcel, on_threads


def header(X: Any, name: str) -> Any:
    """No rows, but X's columns and their names."""
    if hasattr(X, "columns"):
        return X._meta
    if getattr(X, "ndim", None) != 2:
        raise ValueError(f"{name} must be a 2-D Dask array or a Dask data frame, not {X!r}")
    if np.isnan(X.shape[1]):
        raise ValueError(f"{name} has an unknown number of columns: call compute_chunk_sizes()")
    return np.empty((0, X.shape[1]), X.dtype)


def row_blocks(X: Any) -> Any:
    """X as a Dask array whose blocks are whole rows."""
    return X.to_dask_array() if hasattr(X, "columns") else X.rechunk({1: -1})


def map_rows(function: Callable[[Points], AnyArray], X: Any, like: AnyArray) -> AnyArray:
    """A lazy array of function(unchecked rows), whose type and later axes are those of `like`."""
    import dask

    blocks = row_blocks(X)
    # As a task of its own, the model travels once and not with every block.
    model = dask.delayed(Parcel(function), pure=False)
    result: AnyArray = blocks.map_blocks(
        _on_block,
        model,
        drop_axis=[1] if like.ndim == 1 else [],
        chunks=(blocks.chunks[0], *((size,) for size in like.shape[1:])),
        meta=like[:0],
        dtype=like.dtype,
        empty=like[:0],
    )
    return result


def _on_block(X: Any, model: Parcel, empty: AnyArray) -> AnyArray:
    return on_threads(1, model.value, X) if X.shape[0] else empty
