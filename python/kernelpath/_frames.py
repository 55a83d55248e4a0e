"""Frames and series of pandas, polars and pyarrow, read through narwhals."""

import datetime
from typing import Any

import narwhals.series
import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow

from ._typing import AnyArray

Series = narwhals.series.Series[Any]  # as `iter_columns` is annotated

_WIDER_THAN_NUMPY = (nw.Int128, nw.UInt128, nw.Decimal)


def wrapped(X: Any) -> Any:
    """X as narwhals' DataFrame, LazyFrame or Series. Anything else is left as it is."""
    if isinstance(X, np.ndarray | list | tuple):
        return X
    # narwhals takes each of these only in its usual form.
    if pd := get_pandas():
        if isinstance(X, pd.Index | pd.api.extensions.ExtensionArray):
            X = pd.Series(X)
        elif isinstance(X, pd.DataFrame) and not X.columns.is_unique:
            X = X.set_axis(range(X.shape[1]), axis=1)
    if pa := get_pyarrow():
        if isinstance(X, pa.Array):
            X = pa.chunked_array([X])
        elif isinstance(X, pa.RecordBatch):
            X = pa.Table.from_batches([X])
    return nw.from_native(X, allow_series=True, pass_through=True)


def is_frame(X: Any) -> bool:
    return isinstance(wrapped(X), nw.DataFrame)


def is_series(X: Any) -> bool:
    return isinstance(wrapped(X), nw.Series)


def names_of(X: Any) -> list[str]:
    """A frame's column names, as text. An array has none."""
    frame = wrapped(X)
    return list(map(str, frame.columns)) if isinstance(frame, nw.DataFrame) else []


def require_same_order(X: Any, names: list[str], name: str, other: str = "the fit had") -> None:
    """scikit-learn compares only names that are text, and its older releases few frames' names."""
    if (own := names_of(X)) != names and sorted(own) == sorted(names):
        raise ValueError(f"{name} has the columns that {other}, but in another order")


def rows_of(X: Any, rows: AnyArray) -> Any:
    """Of a frame or a series, in its own library."""
    return wrapped(X)[rows].to_native()


def is_plain(dtype: Any) -> bool:
    """Whether NumPy has such numbers."""
    return bool(dtype == nw.Boolean or (dtype.is_numeric() and dtype not in _WIDER_THAN_NUMPY))


def is_zoned(series: Series) -> bool:
    return isinstance(dtype := series.dtype, nw.Datetime) and dtype.time_zone is not None


# narwhals has no type for these two.
def is_period(series: Series) -> bool:
    return _has_pandas_type(series, "PeriodDtype")


def is_sparse(series: Series) -> bool:
    return _has_pandas_type(series, "SparseDtype")


def _has_pandas_type(series: Series, name: str) -> bool:
    is_pandas = series.implementation.is_pandas()
    return is_pandas and isinstance(series.to_native().dtype, getattr(get_pandas(), name))


def values_of(series: Series) -> AnyArray:
    """Numbers, or times in UTC, where NumPy can hold them, and otherwise the cells as objects."""
    if is_period(series):
        return np.asarray(series.to_native().dt.to_timestamp())
    dtype = series.dtype
    is_typed = is_plain(dtype) or dtype.is_temporal() or is_sparse(series)
    if is_typed and (values := series.to_numpy()).dtype != object:
        return values
    cells = np.fromiter(series.to_list(), object, len(series))
    cells[series.is_null().to_numpy()] = None
    kinds = set(map(type, cells)) - {type(None)} if dtype in (nw.Unknown, nw.Object) else set()
    if kinds == {datetime.date} or dtype == nw.Date:
        return cells.astype("datetime64[D]")
    are_times = kinds and all(issubclass(kind, datetime.datetime) for kind in kinds)
    if are_times and not any(cell and cell.tzinfo for cell in cells):
        return cells.astype("datetime64[us]")
    return cells
