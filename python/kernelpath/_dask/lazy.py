"""Dask collections as arguments, and as results."""

from collections.abc import Callable
from typing import Any

import numpy as np
from narwhals.dependencies import is_dask_dataframe

from .._typing import AnyArray, Points
from .cluster import Parcel, on_threads


def header(X: Any, name: str) -> Any:
    """No rows, but X's columns and their names."""
    if is_dask_dataframe(X):
        return X._meta
    if getattr(X, "ndim", None) != 2:
        raise ValueError(f"{name} must be a 2-D Dask array or a Dask data frame, not {X!r}")
    if np.isnan(X.shape[1]):
        raise ValueError(f"{name} has an unknown number of columns: call compute_chunk_sizes()")
    return np.empty((0, X.shape[1]), X.dtype)


def row_blocks(X: Any) -> Any:
    """X's delayed blocks of whole rows. A frame's stay frames, so that they keep their types."""
    return X.to_delayed() if is_dask_dataframe(X) else X.rechunk({1: -1}).to_delayed().ravel()


def map_rows(function: Callable[[Points], AnyArray], X: Any, like: AnyArray) -> AnyArray:
    """A lazy array of function(unchecked rows), whose type and later axes are those of `like`."""
    import dask.array

    # As a task of its own, the model travels once and not with every block.
    model = dask.delayed(Parcel(function), pure=False)
    blocks, on_block = row_blocks(X), dask.delayed(_on_block, pure=False)
    lengths = [np.nan] * len(blocks) if is_dask_dataframe(X) else X.chunks[0]
    result: AnyArray = dask.array.concatenate(
        [
            dask.array.from_delayed(
                on_block(block, model, like[:0]), (length, *like.shape[1:]), meta=like[:0]
            )
            for block, length in zip(blocks, lengths, strict=True)
        ]
    )
    return result


def _on_block(X: Any, model: Parcel, empty: AnyArray) -> AnyArray:
    return on_threads(1, model.value, X) if X.shape[0] else empty
