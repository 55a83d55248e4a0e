"""Frames as arrays, with their dates and durations as counts of a unit that a model remembers."""

from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ._frames import is_plain, is_sparse, is_zoned, values_of, wrapped
from ._typing import AnyArray, Floats

# For each column of times, a dtype such as "datetime64[ns]" and whether it had a zone, if known.
Units = dict[int, tuple[str, bool | None]]

_ROW, _TIME = (list, tuple, np.ndarray), (np.datetime64, np.timedelta64)


class _Column(NamedTuple):
    name: Any
    values: AnyArray
    is_zoned: bool = False


def time_units(X: Any) -> Units:
    table = wrapped(X)
    is_numbers = isinstance(table, nw.DataFrame) and all(map(is_plain, table.schema.values()))
    return {} if is_numbers else _units(_columns(table))


def counted(X: Any, name: str, units: Units | None = None) -> Any:
    """X with its times as numbers of `units`, by default its own. Other arrays stay as given."""
    if isinstance(table := wrapped(X), nw.LazyFrame):
        raise TypeError(f"{name} is lazy, and its rows are needed in memory: compute or collect it")
    if isinstance(table, nw.DataFrame) and 0 not in table.shape:
        types = set(table.schema.values())
        # pandas makes objects of a null, and of booleans beside numbers.
        is_alike = all(map(is_plain, types)) and (len(types) == 1 or nw.Boolean() not in types)
        if is_alike and (array := table.to_numpy()).dtype != object:
            return array
        if all(map(is_sparse, table.iter_columns())):
            each = (sparse.csc_array(values_of(own)[:, None]) for own in table.iter_columns())
            return sparse.hstack(list(each), format="csr")
    if not (columns := _columns(table)):
        return X
    units, arrays = _units(columns) if units is None else units, []
    for j, (label, values, zoned) in enumerate(columns):
        if values.dtype.kind in "mM":
            what = f"{name}'s column {label!r}"
            if j not in units:
                raise ValueError(f"{what} has times, where the fit had numbers: convert it alike")
            require_same_zoning(zoned, units[j][1], what)
            values = _counts(values, np.dtype(units[j][0]), what)
        arrays.append(values)
    is_flat = isinstance(table, nw.Series) or (isinstance(table, np.ndarray) and table.ndim == 1)
    return arrays[0] if is_flat else np.column_stack(arrays)


def require_same_zoning(is_zoned: bool | None, was_zoned: bool | None, what: str) -> None:
    """A clock time is an instant only with its zone. None is unknown."""
    if {is_zoned, was_zoned} == {True, False}:
        has, had = ("a", "none") if is_zoned else ("no", "one")
        raise ValueError(
            f"{what} has times with {has} time zone, where the fit's had {had}, so they may be "
            "hours apart. Give both a zone, or neither"
        )


def _units(columns: list[_Column]) -> Units:
    """The columns of one kind share their finest unit, as they do in one array."""
    times = {j: own for j, own in enumerate(columns) if own.values.dtype.kind in "mM"}
    types = {own.values.dtype for own in times.values()}
    finest = {a: np.result_type(*(b for b in types if b.kind == a.kind)).name for a in types}
    return {j: (finest[own.values.dtype], own.is_zoned) for j, own in times.items()}


def _columns(X: Any) -> list[_Column]:
    """There are none if X can go to NumPy as it is."""
    if isinstance(X, nw.Series):
        return [] if is_plain(X.dtype) else [_Column(0, values_of(X), is_zoned(X))]
    if isinstance(X, nw.DataFrame):
        return [_Column(own.name, values_of(own), is_zoned(own)) for own in X.iter_columns()]
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM" and X.ndim in (1, 2):
        return [_Column(*own) for own in enumerate(np.atleast_2d(X.T))]
    is_objects = isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 2
    if not ((is_objects or isinstance(X, list | tuple)) and len(X) and isinstance(X[0], _ROW)):
        return []
    first = () if isinstance(X[0], np.ndarray) and X[0].ndim != 1 else X[0]
    if not any(isinstance(cell, _TIME) for cell in first):
        return []
    types = [cell.dtype.char if isinstance(cell, _TIME) else object for cell in first]
    return [_Column(j, np.array([row[j] for row in X], own)) for j, own in enumerate(types)]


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
