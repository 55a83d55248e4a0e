"""Turns `cv` into folds."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold

from .._select.problem import Fold, row_counts
from .._typing import AnyArray, Floats, Indices, Points
from .._validation import check_integer

Splits = Iterable[tuple[Any, Any]]


def cross_validation_folds(
    cv: Any, X: Points, y: AnyArray, weights: Floats, groups: Any, *, stratify: bool, seed: int
) -> list[Fold]:
    """Only rows of positive weight are held out, and a split that has none is left out."""
    n = len(weights)
    if groups is not None:
        groups = np.asarray(groups)
        if groups.shape != (n,):
            raise ValueError(f"groups has shape {groups.shape}, but X has {n} rows")
    if cv is None or isinstance(cv, Real):
        count = check_integer(5 if cv is None else cv, "cv", at_least=2)
        splits = _shuffled(count, np.flatnonzero(weights), y if stratify else None, groups, seed)
    elif hasattr(cv, "split") and not isinstance(cv, str):
        splits = cv.split(X, y, groups)
    elif isinstance(cv, Iterable) and not isinstance(cv, str):
        splits = cv
    else:
        raise ValueError(f"cv must be a number, a splitter or (train, test) pairs, not {cv!r}")

    positive, folds = weights > 0, []
    for split in splits:
        train, test = _checked_split(split, n)
        if not positive[train].any():
            raise ValueError("cv has a fold with no training rows of positive sample_weight")
        if len(test := test[positive[test]]):
            fold, counts = Fold(weights, test), row_counts(train, n)
            usual = not (positive & (counts != fold.training_counts)).any()
            folds.append(fold if usual else Fold(weights, test, counts))
    if not folds:
        raise ValueError("cv gave no held-out rows of positive weight; is it a used-up generator?")
    return folds


def _shuffled(count: int, rows: Indices, classes: Any, groups: Any, seed: int) -> Splits:
    units = len(rows) if groups is None else len(np.unique(groups[rows]))
    if units < 2:
        what = "n_samples=1 of positive weight" if groups is None else "one group in groups"
        raise ValueError(f"cv cannot hold anything out with {what}: give n_iter or alpha")
    count = min(count, units)
    if groups is not None:
        splits = GroupKFold(count, shuffle=True, random_state=seed).split(rows, groups=groups[rows])
    elif classes is None:
        splits = KFold(count, shuffle=True, random_state=seed).split(rows)
    else:
        # Dealing the rows out class by class stratifies, and unlike StratifiedKFold it takes
        # classes with fewer rows than folds.
        order = np.random.default_rng(seed).permutation(len(rows))
        order = order[np.argsort(classes[rows][order], kind="stable")]
        folds = np.argsort(order) % count
        splits = ((folds != fold, folds == fold) for fold in range(count))
    return ((rows[train], rows[test]) for train, test in splits)


def _checked_split(split: Any, n: int) -> list[Indices]:
    try:
        train, test = split
        parts = [np.arange(n)[part] if len(part) else np.arange(0) for part in (train, test)]
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(f"cv must give pairs of indices into {n} rows: {error}") from None
    if any(part.ndim != 1 for part in parts):
        raise ValueError("cv must give pairs of 1-D index arrays")
    return parts
