"""A kernel that is the user's function: the rows and arguments that it gets, and its operator."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas
from scipy import sparse

from . import _core
from ._times import counted
from ._typing import AnyArray, Points
from ._validation import check_dense, check_points, is_lazy

Function = Callable[..., Any]
REQUIRED = inspect.Parameter.empty

_TRIAL_ROWS = 16


def keywords(function: Function) -> dict[str, Any]:
    """The default of each argument after the two blocks of rows, or REQUIRED."""
    try:
        parameters = list(inspect.signature(function).parameters.values())[2:]
    except (TypeError, ValueError):  # some compiled functions have no signature
        return {}
    return {p.name: p.default for p in parameters if p.kind != p.POSITIONAL_ONLY}


def own_rows(X: Any, name: str = "X", *, flat: bool = False, copy: bool = False) -> Points:
    """An array of the user's rows in their own type. Floats and sparse rows are `check_points`'.

    It is 1-D where a row is one object, such as a string. `flat` says that it is.
    """
    if sparse.issparse(X) or is_lazy(X) or np.ma.is_masked(X):
        return check_points(X, name, copy=copy)
    X = X if flat else counted(X, name)
    if isinstance(X, list | tuple):
        rows = _items(X, flat)
    else:  # `np.asarray` would pad a polars column's strings to the longest
        rows = X.to_numpy() if hasattr(X, "to_numpy") and hasattr(X, "shape") else np.asarray(X)
    if rows.dtype == object and rows.size and all(map(_is_number, rows.flat)):
        if rows.ndim == 2:
            check_points(X, name)  # for what is missing
        rows = np.array(rows.tolist())
    if rows.dtype.kind in "fc" or rows.ndim == 0 or 0 in rows.shape:
        return check_points(X, name, copy=copy)
    return rows.copy() if copy else rows


def _is_number(value: Any) -> bool:
    is_missing = value is None or value is getattr(get_pandas(), "NA", None)
    return is_missing or isinstance(value, Number | np.bool_)


def _items(rows: Any, flat: bool) -> AnyArray:
    """Sequences of one length are a table. Anything else is an object a row."""
    if not flat and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        with suppress(ValueError):  # which says that they are ragged
            return np.array(rows, object) if _is_table_of_text(rows) else np.asarray(rows)
    return np.fromiter(rows, object, len(rows))


def _is_table_of_text(rows: Any) -> bool:
    """Found without `np.asarray`, which would pad every string to the longest."""
    if all(isinstance(row, np.ndarray) and row.dtype.kind not in "SU" for row in rows):
        return False
    kinds = set(map(type, np.array(rows, object).flat))
    is_ragged = any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds)
    return not is_ragged and any(issubclass(kind, str | bytes) for kind in kinds)


def callable_operator(function: Function, X: Points, Z: Points, symmetric: bool) -> _core.Gram:
    single = X.dtype == Z.dtype == np.float32
    floats = X.dtype.kind == Z.dtype.kind == "f" or _needs_floats(function, X, Z)
    dtype = np.float32 if single else np.float64

    def evaluate(rows: Points, columns: Points) -> AnyArray:
        # Copies, so that a kernel which works in place cannot change the points.
        blocks = (part.astype(dtype) if floats else part.copy() for part in (rows, columns))
        values = _dense(function(*blocks))
        expected = (rows.shape[0], columns.shape[0])
        if np.shape(values) != expected:
            raise ValueError(
                f"kernel must map two blocks of rows to a matrix: it returned shape "
                f"{np.shape(values)} where {expected} was expected"
            )
        return check_dense(values, "the kernel's output").astype(dtype, copy=False)

    if symmetric:
        # Only one triangle is ever computed, so a sample has to show any asymmetry.
        sample = X[:: max(X.shape[0] // 128, 1)]
        _core.require_symmetric_and_bounded(evaluate(sample, sample), "the kernel's output")
    return _core.callback_gram(
        X.shape[0],
        Z.shape[0],
        symmetric,
        single,
        lambda top, bottom, left, right: evaluate(X[top:bottom], Z[left:right]),
    )


def _dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else values


def _needs_floats(function: Function, X: Points, Z: Points) -> bool:
    """Whether the function is written for real numbers, and fails on the rows' own type.

    It can fail silently: `A @ B.T` is a logical or on booleans, and `A - B` wraps on uint8.
    """
    if sparse.issparse(X) or sparse.issparse(Z):
        return True
    if X.ndim != 2 or Z.ndim != 2:
        return False
    trial = [_trial_rows(X), _trial_rows(Z)]

    def attempt(*types: Any) -> Any:
        """The values on the trial rows, after a conversion to each of the types in turn."""
        try:
            with np.errstate(all="ignore"):
                blocks = trial
                for kind in types:
                    blocks = [b.astype(kind or t.dtype) for b, t in zip(blocks, trial, strict=True)]
                return np.asarray(_dense(function(*blocks)), float)
        except Exception:  # the real call reports it, if neither type serves
            return None

    if not all(part.dtype.kind in "biuf" for part in trial):
        return attempt(None) is None and attempt(float) is not None
    # Both see the same numbers: integers past 2^53 are rounded as the floats are.
    own = attempt(float, None)
    if (real := attempt(float)) is None:
        return False
    return own is None or own.shape != real.shape or not np.allclose(own, real, 1e-12, 0)


def _trial_rows(X: AnyArray) -> AnyArray:
    """A few rows, with those on which integers would overflow first."""
    rows = np.arange(0, len(X), max(len(X) // _TRIAL_ROWS, 1))
    if X.dtype.kind in "biu" and len(rows) < len(X):
        norms = np.einsum("ij,ij->i", X, X, dtype=float)
        extremes = norms.argmax(), X.max(axis=1).argmax(), X.min(axis=1).argmin()
        rows = np.append(rows, extremes)
    return X[rows]
