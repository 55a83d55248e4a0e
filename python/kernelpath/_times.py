"""Columns of dates and durations, as counts of a unit that a model remembers."""

from typing import Any

import numpy as np

from ._typing import AnyArray, Floats

Units = dict[int, str]  # for each column of times, a dtype such as "datetime64[ns]"


def time_units(X: Any) -> Units:
    """The columns of one kind share their finest unit, as they do in one array."""
    types = {j: values.dtype for j, values in _time_columns(X).items()}
    finest = {
        kind: np.result_type(*{own for own in types.values() if own.kind == kind}).name
        for kind in {own.kind for own in types.values()}
    }
    return {j: finest[own.kind] for j, own in types.items()}


def counted(X: Any, name: str, units: Units | None = None) -> Any:
    """X with its times as numbers of `units`, by default its own. Any other X is left as it is."""
    if not (times := _time_columns(X)):
        return X
    if hasattr(X, "shape") and len(X.shape) == 1:
        return counted(times[0][:, None], name, units)[:, 0]
    units, columns = {**time_units(X), **(units or {})}, []
    table = X if hasattr(X, "shape") else np.array([list(row) for row in X], object)
    for j in range(table.shape[1]):
        if j in times:
            label = list(X.columns)[j] if hasattr(X, "columns") else j
            columns.append(_counts(times[j], np.dtype(units[j]), f"{name}'s column {label!r}"))
        else:
            columns.append(np.asarray(column_of(table, j)))
    numeric = all(column.dtype.kind in "biuf" for column in columns)
    return np.column_stack([column.astype(float if numeric else object) for column in columns])


def column_of(X: Any, j: int) -> Any:
    return X.iloc[:, j] if hasattr(X, "iloc") else X[:, j]


def _time_columns(X: Any) -> dict[int, AnyArray]:
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        columns = {j: column_of(X, j) for j, own in enumerate(X.dtypes) if is_time(own)}
        return {j: as_times(column) for j, column in columns.items()}
    if is_time(getattr(X, "dtype", None)):
        return dict(enumerate(np.atleast_2d(as_times(X).T))) if len(X.shape) in (1, 2) else {}
    loose = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object)
    if loose and getattr(X, "ndim", 2) == 2 and len(X) and isinstance(X[0], _ROW):
        first = X[0] if getattr(X[0], "ndim", 1) == 1 else ()
        places = [j for j, value in enumerate(first) if isinstance(value, _TIME)]
        return {j: np.array([row[j] for row in X], first[j].dtype.char) for j in places}
    return {}


_ROW, _TIME = (list, tuple, np.ndarray), (np.datetime64, np.timedelta64)


def is_time(dtype: Any) -> bool:
    """NumPy's and pandas' types have a kind, and polars' a name."""
    by_name = type(dtype).__name__ in ("Date", "Datetime", "Duration")
    return by_name or getattr(dtype, "kind", None) in ("m", "M")


def as_times(column: Any) -> AnyArray:
    values = np.asarray(column)
    if values.dtype == object:  # pandas gives objects for a time zone, and UTC when asked
        kind = "datetime64" if column.dtype.kind == "M" else "timedelta64"
        values = column.to_numpy(f"{kind}[{getattr(column.dtype, 'unit', 'us')}]")
    return values


def _counts(values: AnyArray, unit: np.dtype[Any], what: str) -> Floats:
    if np.isnat(values).any():
        raise ValueError(f"{what} has missing times (NaT); fill or drop them")
    own_name, name = np.datetime_data(values.dtype)[0], np.datetime_data(unit)[0]
    uneven = (own_name in "YM") != (name in "YM")  # a month is no fixed number of days
    if values.dtype.kind != unit.kind or (uneven and unit.kind == "m"):
        raise ValueError(f"{what} holds {values.dtype}, which cannot be expressed in {unit}")
    if uneven and own_name in "YM":
        return _counts(values.astype("datetime64[D]"), unit, what)
    if uneven:
        whole = values.astype(unit)
        start, end = whole.astype("datetime64[D]"), (whole + 1).astype("datetime64[D]")
        return np.asarray(whole.astype(float) + (values - start) / (end - start))
    # In floats, since a far date overflows int64 in a fine unit.
    own, wanted = (np.ones((), kind.str.replace("M8", "m8")) for kind in (values.dtype, unit))
    counts = values.astype(float)
    return np.asarray(counts * (own / wanted) if own >= wanted else counts / (wanted / own))
