"""A frame or an array, as columns of numbers, times or labels."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._times import as_times, column_of, is_time
from .._typing import AnyArray, Floats
from .._validation import is_lazy

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


@dataclass(frozen=True)
class Column:
    """NaN is a missing value. Times and durations are in seconds, and a label is its place in
    `levels`.
    """

    name: Any
    kind: str  # "number", "duration", "time" or "label"
    values: Floats
    levels: tuple[str, ...] = ()
    is_declared: bool = False  # whether its type says that it is a category
    source: Any = None  # of numbers, since `values` rounds long codes

    def as_labels(self) -> "Column":
        if self.kind == "label":
            return self
        return _labelled(self.name, _cells(self.values if self.source is None else self.source))

    def as_numbers(self) -> "Column":
        """A label that is no number becomes missing."""
        return self._parsed("number", _parsed_number)

    def as_times(self) -> "Column":
        return self._parsed("time", _parsed_time)

    def _parsed(self, kind: str, parse: Any) -> "Column":
        if self.kind != "label":
            return self
        table = np.array([parse(level) for level in self.levels] + [np.nan])
        return Column(self.name, kind, table[self.codes])

    @property
    def codes(self) -> AnyArray:
        """A missing label comes after all the levels."""
        return np.nan_to_num(self.values, nan=len(self.levels)).astype(np.intp)


def as_table(X: Any, name: str) -> Any:
    """A frame as it is, and anything else as a 2-D array."""
    if is_lazy(X) or hasattr(X, "collect"):
        raise TypeError(f"{name} is lazy, and its rows are needed in memory: compute or collect it")
    if sparse.issparse(X):
        raise TypeError(
            f"{name} is sparse, and a table is dense: pass {name}.toarray(), or use "
            'KernelRegressor or KernelClassifier with gamma="learn"'
        )
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        if 0 in X.shape:
            raise ValueError(f"{name} has shape {X.shape}, but needs a row and a column at least")
        return X
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), None, X.data.astype(object))  # type: ignore[call-overload]
    # NumPy would turn the numbers of a mixed list into text.
    dtype = object if isinstance(X, list | tuple) else None
    try:
        return check_array(X, dtype=dtype, ensure_all_finite=False, input_name=name)
    except ValueError as error:
        raise ValueError(f"{name} is not valid: {error}") from None


def read_columns(table: Any, name: str) -> list[Column]:
    labels = list(table.columns) if hasattr(table, "columns") else range(table.shape[1])
    columns = []
    for j, label in enumerate(labels):
        try:
            columns.append(_read(column_of(table, j), label))
        except (TypeError, OverflowError) as error:
            raise TypeError(f"{name}'s column {label!r} cannot be used: {error}") from None
    return columns


def _read(column: Any, name: Any) -> Column:
    if is_time(column.dtype):
        times = as_times(column)
        if times.dtype.kind == "m":
            return Column(name, "duration", times / np.timedelta64(1, "s"))
        elapsed = times.astype("datetime64[us]") - np.datetime64(0, "us")
        return Column(name, "time", elapsed / np.timedelta64(1, "s"))
    type_name = type(column.dtype).__name__
    is_declared = type_name in ("CategoricalDtype", "Categorical", "Enum")
    if not (is_declared or type_name.endswith("Int128")):  # which NumPy lacks
        values = np.asarray(column)
        if values.dtype.kind in "biuf" and values.ndim == 1:
            return Column(name, "number", values.astype(float), source=column)

    items = _cells(column)
    present = [item for item in items if not _is_missing(item)]
    # NumPy's durations pass for numbers, so they come first.
    for kind, types in (
        ("time", (datetime.date, np.datetime64)),
        ("duration", (datetime.time, datetime.timedelta, np.timedelta64)),
    ):
        if present and all(isinstance(item, types) for item in present):
            return Column(name, kind, _converted(items, _seconds))
    if not is_declared and all(isinstance(item, Real | Decimal | np.bool_) for item in present):
        return Column(name, "number", _converted(items, float), source=column)
    return replace(_labelled(name, items), is_declared=is_declared)


def _cells(column: Any) -> list[Any]:
    """A frame's own list keeps long integers whole beside a missing value."""
    return list(column.to_list() if hasattr(column, "to_list") else column.tolist())


def _converted(items: list[Any], convert: Callable[[Any], float]) -> Floats:
    return np.array([np.nan if _is_missing(item) else convert(item) for item in items])


def _labelled(name: Any, items: list[Any]) -> Column:
    """The levels are in order of appearance, so that what they are called changes nothing."""
    try:
        distinct = dict.fromkeys(items)
    except TypeError:
        raise TypeError(_NOT_A_CELL) from None
    levels: dict[str, int] = {}
    codes = {
        item: np.nan if _is_missing(item) else levels.setdefault(_text(item), len(levels))
        for item in distinct
    }
    return Column(name, "label", np.array([codes[item] for item in items], float), tuple(levels))


_NOT_A_CELL = "each cell of the argument must be a string, a real number, a boolean or a time"


def _is_missing(item: Any) -> bool:
    if isinstance(item, str):
        return False
    if isinstance(item, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(item != item)
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _text(item: Any) -> str:
    """1, 1.0 and "1" are one label, since a missing value turns a column of integers to floats."""
    if isinstance(item, complex):
        raise TypeError(_NOT_A_CELL)
    if isinstance(item, float | np.floating | bool | np.bool_):  # either width gives one code
        return str(int(item) if float(item).is_integer() else np.float32(item))
    return item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)


def _seconds(item: Any) -> float:
    if isinstance(item, np.timedelta64):
        return float(item / np.timedelta64(1, "s"))
    if isinstance(item, np.datetime64):
        item = item.astype("datetime64[us]").item()
    if isinstance(item, datetime.time):
        item = datetime.datetime.combine(_EPOCH, item.replace(tzinfo=None))
    if isinstance(item, datetime.date):
        if not isinstance(item, datetime.datetime):
            item = datetime.datetime.combine(item, datetime.time())
        item = (item if item.tzinfo else item.replace(tzinfo=_EPOCH.tzinfo)) - _EPOCH
    return float(item.total_seconds())


def _parsed_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _parsed_time(text: str) -> float:
    try:
        if _ISO_DATE.fullmatch(text):
            return _seconds(datetime.datetime.fromisoformat(text.replace("Z", "+00:00")))
    except ValueError:
        pass
    return np.nan


def ranked(columns: list[Column]) -> Floats:
    """Finite numbers that are equal where the values are, whatever a column's units."""
    places = [np.unique(column.values, return_inverse=True)[1] for column in columns]
    return np.column_stack([own / (own.max() or 1) for own in places])
