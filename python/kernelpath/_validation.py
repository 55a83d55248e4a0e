"""Checks of users' arguments. Every error names the argument and the cause."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_random_state

from ._times import counted
from ._typing import AnyArray, Floats, Points, Rows

BACKENDS = ("cpu", "cuda", "dask")
STORAGES = ("auto", "free", "cached")


def _checked(value: Any, name: str, **options: Any) -> Any:
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill or drop them")
    value = counted(value, name)
    try:
        # The test for NaN sums the array first, and that sum may overflow.
        with np.errstate(over="ignore", invalid="ignore"):
            return check_array(value, input_name=name, **options)
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} is not valid: {error}") from None


def is_lazy(value: Any) -> bool:
    """Whether this is a Dask collection. There can be none until the user imports Dask."""
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(value))


def computed(*vectors: Any) -> tuple[Any, ...]:
    """Bring those that are Dask collections into memory. Dask warns of mixing them in one call."""
    return tuple(vector.compute() if is_lazy(vector) else vector for vector in vectors)


def check_points(X: Any, name: str = "X", *, copy: bool = False) -> Points:
    """Return a finite C-ordered array or a canonical CSR matrix: float32 as is, else float64."""
    if is_lazy(X):
        raise TypeError(
            f"{name} is a Dask collection, but all of its rows are needed in memory here: pass "
            f"{name}.compute(). KernelRegressor and KernelClassifier fit partitions where they "
            "lie if n_components is given, and no n_neighbors"
        )
    if isinstance(X, np.ndarray) and not X.dtype.isnative:
        X = X.astype(X.dtype.newbyteorder("="))
    if sparse.issparse(X):
        X, copy = _canonical(X, name), False
    X = _checked(X, name, dtype=[np.float64, np.float32], order="C", accept_sparse="csr", copy=copy)
    return X if sparse.issparse(X) else np.require(X, requirements=["C", "A", "E"])


def check_rows(X: Any, name: str = "X") -> Rows:
    """As `check_points`, but an array is only read, in blocks: it may be a mapped file."""
    if type(X) not in (np.ndarray, np.memmap) or X.dtype.kind not in "biuf" or X.ndim != 2:
        return check_points(X, name)
    X = np.asarray(X)
    for block in np.array_split(X, max(min(X.size // 2**20, len(X)), 1)):
        check_points(block, name)
    return X


def _canonical(X: Any, name: str) -> Any:
    """A CSR copy. SciPy's conversions trust the indices, so those are checked first."""
    try:
        X = X.copy()
        if hasattr(X, "check_format"):
            X.check_format()
        X = sparse.csr_array(X, dtype=None if X.dtype.kind in "fc" else np.float64)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None
    X.sum_duplicates()
    return X


def check_dense(K: Any, name: str) -> AnyArray:
    """Return a matrix of kernel values."""
    if sparse.issparse(K):
        raise TypeError(f"{name} holds kernel values, so it must be dense, not sparse")
    return np.asarray(check_points(K, name))


def check_targets(y: Any, rows: int, name: str = "y", *, has_gaps: bool = False) -> Floats:
    """Return a float64 array of shape (rows,) or (rows, k).

    It is finite, except that several targets may have NaN if it `has_gaps`.
    """
    require_given(y, name)
    y = _checked(y, name, dtype=np.float64, ensure_2d=False, ensure_all_finite="allow-nan")
    if not (has_gaps and y.size > len(y)) and np.isnan(y).any():
        _checked(y, name, ensure_2d=False)  # which refuses it in scikit-learn's words
    require_rows(y, name, rows)
    return np.asarray(y)


def require_given(y: Any, name: str) -> None:
    """In the words that scikit-learn's checks look for, as in `require_rows`."""
    if y is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None")


def require_rows(y: AnyArray, name: str, rows: int) -> None:
    if len(y) != rows:
        raise ValueError(
            f"{name} has {len(y)} rows, but {rows} were expected: inconsistent numbers of samples"
        )


def require_both_or_neither(X_val: Any, y_val: Any) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("X_val and y_val must be given together")


def check_weights(weights: Any, rows: int) -> Floats:
    """Return non-negative weights with a positive, finite sum. None means ones."""
    if weights is None:
        return np.ones(rows)
    if isinstance(weights, Real):
        weights = np.full(rows, weights)
    checked = check_targets(weights, rows, "sample_weight")
    if checked.ndim != 1:
        raise ValueError(f"sample_weight must be 1-D, but has shape {checked.shape}")
    if checked.min() < 0:
        raise ValueError("sample_weight has negative values")
    if not checked.any():
        raise ValueError("sample_weight is all zero: at least one weight must be positive")
    if checked.max() > np.finfo(float).max / rows:
        raise ValueError("sample_weight is too large: its sum overflows")
    return checked


def check_number(
    value: Any,
    name: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> float:
    """Return a finite number within the given limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    number = float(value)
    for words, limit, holds in (
        ("above", above, number.__gt__),
        ("at least", at_least, number.__ge__),
        ("below", below, number.__lt__),
        ("at most", at_most, number.__le__),
    ):
        if limit is not None and not holds(float(limit)):
            raise ValueError(f"{name} must be {words} {limit:g}, not {value!r}")
    return number


def check_integer(value: Any, name: str, *, at_least: int, at_most: int = 2**53) -> int:
    """Return a whole number. A float such as 1e6 counts as one."""
    number = check_number(value, name, at_least=at_least, at_most=at_most)
    if not isinstance(value, Integral) and not number.is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(number)


def check_counts(counts: Any, name: str) -> list[int]:
    if np.ndim(counts) > 1 or np.size(counts) == 0:
        raise ValueError(f"{name} must be a number or a flat sequence that is not empty")
    return [check_integer(count, name, at_least=0) for count in np.ravel(counts).tolist()]


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of the known names."""
    if not isinstance(value, str) or value not in choices:
        known = ", ".join(repr(choice) for choice in choices)
        raise ValueError(f"{name}={value!r} is unknown; use one of {known}")
    return str(value)


def is_default(value: Any, default: Any) -> bool:
    """For an argument of any type, whose default is None, a number or a name."""
    return value is default or (isinstance(value, Real | str) and bool(value == default))


def is_numeric(X: Rows) -> bool:
    """A callable kernel may take rows of any other kind."""
    return not isinstance(X, np.ndarray) or (X.ndim == 2 and X.dtype.kind in "biuf")


def width(X: Rows) -> int:
    """The number of features. A callable kernel's rows may each be one object, such as a string."""
    return int(X.shape[1]) if len(X.shape) > 1 else 1


def check_flag(value: Any, name: str) -> bool:
    """Return a boolean, and refuse what is merely truthy."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_intercept(value: Any) -> bool | str:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, str) or value != "free":
        raise ValueError(f'fit_intercept must be True or False, or "free", not {value!r}')
    return "free"


def check_step(step: Any) -> str | float:
    """Return "auto", "bound" or a positive number."""
    if isinstance(step, str):
        return check_choice(step, "step", ("auto", "bound"))
    return check_number(step, "step", above=0)


def check_seed(random_state: Any) -> int:
    """Return an integer as it is, or draw one from a generator."""
    if isinstance(random_state, int | np.integer):
        return check_integer(random_state, "random_state", at_least=0, at_most=2**32 - 1)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    try:
        return int(check_random_state(random_state).randint(2**31))
    except ValueError as error:
        raise ValueError(f"random_state is not valid: {error}") from None


def require_shape(value: Any, name: str, shape: tuple[int, ...]) -> None:
    """For a part of a stored model, which is never converted."""
    if not isinstance(value, np.ndarray | float) and not sparse.issparse(value):
        raise ValueError(f"{name} must be an array, not a {type(value).__name__}")
    if np.shape(value) != shape:
        raise ValueError(f"{name} has shape {np.shape(value)}, but the model needs {shape}")


def require_floats(value: Any, name: str, shape: tuple[int, ...]) -> None:
    require_shape(value, name, shape)
    values = np.asarray(value)
    if values.dtype not in (np.float32, np.float64) or not np.isfinite(values).all():
        raise ValueError(f"{name} must hold finite floats")
