"""A matrix of 0/1 labels: each column is a problem of two classes, and they stop together."""

from typing import Any

import numpy as np
from scipy import sparse

from .._typing import AnyArray, Floats, Indices
from .._validation import check_targets
from .labels import class_factors, require_room


def is_multilabel(y: Any) -> bool:
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    return len(shape) == 2 and shape[1] > 1


def check_indicators(y: Any, rows: int, name: str = "y") -> Indices:
    require_room(rows, y.shape[-1] if sparse.issparse(y) else np.size(y) // rows)
    values = check_targets(y.toarray() if sparse.issparse(y) else y, rows, name)
    if not np.isin(values, (0, 1)).all():
        raise ValueError(
            f"{name} has several columns, so it must hold only 0 and 1. For several targets "
            "with more classes, use sklearn.multioutput.MultiOutputClassifier"
        )
    return values.astype(np.intp)


def label_factors(class_weight: Any, Y: Indices, weights: Floats) -> Floats:
    """Of shape (labels, 2): what a 0 and a 1 in each column multiply a row's weight by."""
    each = class_weight if isinstance(class_weight, list) else [class_weight] * Y.shape[1]
    if len(each) != Y.shape[1]:
        raise ValueError(f"class_weight has {len(each)} entries, but y has {Y.shape[1]} labels")
    both, totals = np.arange(2), np.column_stack([weights @ (1 - Y), weights @ Y])
    totals = np.where(totals > 0, totals, weights.sum())  # a constant label is balanced as it is
    return np.array([class_factors(w, both, t, both) for w, t in zip(each, totals, strict=True)])


def row_factors(factors: Floats, Y: Indices) -> Floats:
    return np.asarray(factors[np.arange(Y.shape[1]), Y].prod(axis=1))


def combinations(Y: Indices) -> AnyArray:
    """A number for each row's set of labels, to stratify by."""
    return np.asarray(np.unique(Y, axis=0, return_inverse=True)[1].ravel())
