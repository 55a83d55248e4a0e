"""Class labels as targets of +-1."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from .. import _system
from .._frames import is_series, values_of, wrapped
from .._typing import AnyArray, Floats, Indices, Mask
from .._validation import check_number, require_given, require_rows
from .._warnings import warn

# Arrays of (rows, classes) at a fit's peak. With 200 classes, sketches held 6 or more, and exact
# searches 60 to 80.
_FEWEST_ARRAYS, _HEAVY_ARRAYS = 6, 50


def check_labels(y: Any, rows: int, name: str = "y") -> AnyArray:
    """Return a 1-D array of discrete labels."""
    require_given(y, name)
    if np.ma.is_masked(y):
        raise ValueError(f"{name} has masked entries; fill or drop them")
    try:
        given = values_of(wrapped(y)) if is_series(y) else np.asarray(y)
        labels = np.asarray(column_or_1d(given))
        if labels.dtype == object and not all(isinstance(label, str) for label in labels):
            if not all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
                kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
                raise ValueError(
                    f"Unknown label type ({kinds}): labels must be all text or all numbers, not "
                    "mixed, and with none missing. Others can be converted with astype(str)"
                )
            labels = np.array(labels.tolist())
        if labels.dtype.kind in "mM" and np.isnat(labels).any():
            raise ValueError("labels are missing (NaT)")
        assert_all_finite(labels, input_name=name)
        check_classification_targets(labels)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{name} is not valid: {error}") from None
    require_rows(labels, name, rows)
    if given.ndim == 2:  # in the words that scikit-learn's checks look for
        message = f"A column-vector {name} was passed when a 1d array was expected. Use ravel()."
        warn(message, DataConversionWarning)
    return labels


def weighted_classes(y: AnyArray, weights: Floats) -> tuple[AnyArray, Mask]:
    """Every label, and whether it has a row of positive weight."""
    classes, indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y has only 1 class, and 2 are needed")
    return classes, np.bincount(indices, weights) > 0


def class_indices(labels: AnyArray, classes: AnyArray) -> Indices:
    """Each label's place in `classes`, or -1."""
    places = {label: index for index, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()], np.intp)


def class_factors(class_weight: Any, classes: AnyArray, totals: Floats, seen: AnyArray) -> Floats:
    """What multiplies each class's sample weights, which sum to `totals`."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals.mean() / totals)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be a dict, "balanced" or None, not {class_weight!r}')
    # A fold of an outer search may lack a class, so a spare key is only an error beside a gap.
    spare = set(class_weight) - set(seen.tolist())
    if spare and not set(classes.tolist()) <= set(class_weight):
        raise ValueError(f"class_weight has labels that are not in y: {sorted(spare, key=repr)}")
    factors = [
        check_number(class_weight.get(label, 1), f"class_weight[{label!r}]", at_least=0)
        for label in classes.tolist()
    ]
    if np.count_nonzero(factors) < min(len(classes), 2):
        raise ValueError("class_weight must be positive for at least 2 classes")
    return np.array(factors)


def require_room(rows: int, count: int, *, is_heavy: bool = False) -> None:
    """For a fit of so many classes. It `is_heavy` if it is exact, and has folds."""
    size = 8.0 * rows * count * (_HEAVY_ARRAYS if is_heavy else _FEWEST_ARRAYS)
    if size > _system.UNCHECKED_BYTES:
        _system.require_memory(
            size,
            f"y has {count:,} classes in {rows:,} rows, and a fit with a column for each class",
            "merge the rare classes, or if y is an amount, use a regressor",
        )


def signed_targets(indices: Indices, count: int, *, is_heavy: bool = False) -> Floats:
    """+1 for a row's class and -1 for the others. Two classes need only the second's column."""
    require_room(len(indices), count, is_heavy=is_heavy)
    targets = np.where(indices[:, None] == np.arange(count), 1.0, -1.0)
    return targets[:, -1] if count <= 2 else targets
