"""What the training rows looked like, so that new ones are read alike or refused."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._callables import own_rows
from .._frames import is_frame, names_of, require_same_order
from .._times import Units, counted, time_units
from .._typing import AnyArray, Rows, Stored
from .._validation import check_integer, check_points, check_rows, require_shape

_KEYS = "_names", "_row_kind", "_time_units", "_target_units"


@dataclass(frozen=True)
class Schema:
    owner: str  # the class that messages name
    width: int = 0
    feature_names: AnyArray | None = None  # scikit-learn's, which are all text
    names: list[str] = field(default_factory=list)  # any frame's, as text
    # "numbers", or for a callable kernel the user's "own" rows, or "flat" if each is one object.
    row_kind: str = "numbers"
    time_units: Units | None = field(default_factory=dict)
    target_units: Units | None = field(default_factory=dict)

    @classmethod
    def of(cls, table: Any, owner: str) -> "Schema":
        validate_data(recorder := _stand_in(owner)(), table, skip_check_array=True)
        found = getattr(recorder, "feature_names_in_", None)
        return cls(owner, recorder.n_features_in_, found, names_of(table))

    @property
    def _recorded(self) -> Stored:
        found = {"n_features_in_": self.width, "feature_names_in_": self.feature_names}
        return {name: value for name, value in found.items() if value is not None}

    def compare(self, table: Any, name: str) -> None:
        vars(recorder := _stand_in(self.owner)()).update(self._recorded)
        try:
            validate_data(recorder, table, skip_check_array=True, reset=False)
        except ValueError as error:
            raise ValueError(str(error) if name == "X" else f"{name}: {error}") from None
        require_same_order(table, self.names, name)

    def converted(self, X: Any, name: str, *, in_blocks: bool = False, copy: bool = False) -> Rows:
        """With `in_blocks`, an array is neither copied nor converted: see `check_rows`."""
        is_flat = self.row_kind == "flat"
        X = X if is_flat else counted(X, name, self.time_units)
        if self.row_kind != "numbers" and not (isinstance(X, np.ndarray) and X.dtype.kind == "f"):
            return own_rows(X, name, flat=is_flat, copy=copy)
        return check_rows(X, name) if in_blocks else check_points(X, name, copy=copy)

    def new_rows(self, X: Any, name: str = "X", *, in_blocks: bool = False) -> Rows:
        if is_frame(X):  # names are compared first: theirs is the more useful error
            self.compare(X, name)
            return self.converted(X, name, in_blocks=in_blocks)
        points = self.converted(X, name, in_blocks=in_blocks)
        self.compare(_as_table(points), name)
        return points

    def state(self) -> Stored:
        values = self.names, self.row_kind, self.time_units, self.target_units
        return self._recorded | dict(zip(_KEYS, values, strict=True))

    @classmethod
    def restored(cls, stored: Stored, owner: str) -> "Schema":
        d = check_integer(stored.pop("n_features_in_"), "n_features_in_", at_least=1)
        if (found := stored.pop("feature_names_in_", None)) is not None:
            require_shape(found, "feature_names_in_", (d,))
        return cls(owner, d, found, *map(stored.pop, _KEYS))


def training_rows(X: Any, owner: str, kernel: Any, *, in_blocks: bool) -> tuple[Schema, Rows]:
    """Rows that a model may keep are a copy."""
    kind, units = "own" if callable(kernel) else "numbers", time_units(X)
    copy = not in_blocks and kernel != "precomputed"
    reader = Schema(owner, row_kind=kind, time_units=units)
    points = reader.converted(X, "X", in_blocks=in_blocks, copy=copy)
    schema = Schema.of(X if is_frame(X) else _as_table(points), owner)
    return replace(schema, row_kind="flat" if points.ndim == 1 else kind, time_units=units), points


def _as_table(X: Rows) -> Rows:
    """Rows that are each one object count as one feature."""
    return X[:, None] if X.ndim == 1 else X


@cache
def _stand_in(name: str) -> Any:
    """scikit-learn keeps its record of the columns on an estimator, and names that one's class."""
    return type(name, (BaseEstimator,), {})
