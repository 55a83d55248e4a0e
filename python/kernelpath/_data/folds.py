"""Turns `cv` into folds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, PredefinedSplit

from .._losses import HuberLoss, Loss, PoissonLoss
from .._select.problem import Fold, row_counts
from .._tune.pool import Task
from .._typing import Floats, Indices, Rows
from .._validation import check_integer
from .._warnings import warn
from .copies import count_copies, originals
from .places import are_clustered
from .targets import Targets

Splits = Iterable[tuple[Any, Any]]

# Each fold is a model of its own.
MOST_FOLDS = 1000
# The share of held-out rows that may have a copy in training. Real tables have up to 4%.
_MOST_LEAKS = 0.1


@dataclass(frozen=True)
class Splitting:
    """Which rows may judge which. `cv` is read once: it may be a generator. None means five."""

    cv: Any
    groups: Any
    X: Any  # as a splitter sees it
    targets: Targets
    seed: int
    originals: Callable[[], Indices | None] = lambda: None  # of each row, if some are copies
    enough: float = np.inf  # held-out rows, past which random folds are not used

    @property
    def copies(self) -> int:
        return count_copies(self.originals())

    def is_clustered(self, X: Rows) -> bool:
        """Whether these rows, as a kernel sees them, lie in clusters. Copies count once."""
        is_used, first = self.targets.weights > 0, self.originals()
        is_original = first is None or first == np.arange(len(first))
        return are_clustered(X, is_used & is_original)

    @property
    def leaves_one_out(self) -> bool:
        return isinstance(self.cv, LeaveOneOut)

    @property
    def is_random(self) -> bool:
        """Whether each fold holds out rows from all over, and trains on all the others."""
        return self.groups is None and isinstance(self.cv, Real | None)

    def task(self, loss: Loss, is_centred: bool = True) -> Task:
        """What a kernel is learned from. It gets the folds only if they keep some rows apart."""
        folds = None if self.is_random or self.leaves_one_out else self.folds
        groups = None if folds is None or self.groups is None else np.asarray(self.groups)
        Y, weights, is_classes = self.targets.Y, self.targets.weights, bool(self.targets.coding)
        deltas = loss.delta if isinstance(loss, HuberLoss) else None
        if isinstance(loss, PoissonLoss):  # near the logarithm of the mean, and finite at 0
            Y = np.log1p(Y / (weights / weights.sum() @ Y))
        return Task(Y, weights, is_classes, deltas, is_centred, folds, groups, self.originals())

    @cached_property
    def folds(self) -> list[Fold]:
        """Only rows of positive weight are held out, and a split that has none is left out."""
        weights, folds = self.targets.weights, list[Fold]()
        n, positive = len(weights), weights > 0
        for split in self._splits():
            if len(folds) == MOST_FOLDS:
                raise ValueError(
                    f"cv gives over {MOST_FOLDS:,} folds, which is the limit, since each is a "
                    "model of its own. Use fewer. LeaveOneOut() has no limit for ridge with the "
                    'squared loss, no sketch and solver="dense"'
                )
            train, test = _checked_split(split, n)
            if not positive[train].any():
                gaps = "" if self.targets.known is None else ", for a target that has NaN in y"
                raise ValueError(
                    f"cv has a fold with no training rows of positive sample_weight{gaps}"
                )
            if len(test := test[positive[test]]):
                fold, counts = Fold(weights, test), row_counts(train, n)
                usual = not (positive & (counts != fold.training_counts)).any()
                folds.append(fold if usual else Fold(weights, test, counts))
            if self.is_random and sum(len(fold.held_out) for fold in folds) >= self.enough:
                break
        if not folds:
            raise ValueError(
                "cv gave no held-out rows of positive weight; is it a used-up generator?"
            )
        if not lists_splits(self.cv):  # listed splits are deliberate
            _warn_of_leaks(folds, self.originals())
        return folds

    def _splits(self) -> Splits:
        cv, groups, targets, n = self.cv, self.groups, self.targets, len(self.targets.y)
        if groups is not None and (groups := np.asarray(groups)).shape != (n,):
            raise ValueError(f"groups has shape {groups.shape}, but X has {n} rows")
        if isinstance(cv, Real | None):
            count = check_integer(5 if cv is None else cv, "cv", at_least=2)
            rows, first = np.flatnonzero(targets.weights), self.originals()
            splits = _shuffled(count, rows, targets.strata, groups, self.seed)
            return splits if first is None or groups is not None else _with_originals(splits, first)
        if isinstance(cv, str) or not (hasattr(cv, "split") or lists_splits(cv)):
            raise ValueError(f"cv must be a number, a splitter or (train, test) pairs, not {cv!r}")
        # These read only the order of the rows, their targets and their groups.
        is_plain = type(cv).__module__ == KFold.__module__ and not isinstance(cv, PredefinedSplit)
        if is_plain and (known := targets.known) is not None:
            own = cv.split(known, targets.y[known], None if groups is None else groups[known])
            return ((known[train], known[test]) for train, test in own)
        given: Splits = cv if lists_splits(cv) else cv.split(self.X, targets.y, groups)
        return given


def copies_among(
    X: Rows, targets: Targets, *, has_neighbours: bool
) -> Callable[[], Indices | None]:
    """For `Splitting.originals`. The search is made once, and only if it is needed."""
    return cache(partial(originals, X, targets.Y, targets.weights, has_neighbours))


def rereadable(cv: Any) -> Any:
    """A generator can be read only once."""
    return list(islice(cv, MOST_FOLDS + 1)) if isinstance(cv, Iterator) else cv


def lists_splits(cv: Any) -> bool:
    return isinstance(cv, Iterable) and not hasattr(cv, "split")


def leave_one_out(weights: Floats, first: Indices | None) -> Fold:
    rows = np.flatnonzero(weights)
    fold = Fold(weights, rows, shares=np.ones(len(rows)), one_at_a_time=True)
    _warn_of_leaks([fold], first)
    return fold


def _warn_of_leaks(folds: list[Fold], first: Indices | None) -> None:
    if first is None:
        return
    leaks = 0
    for fold in folds:
        trained = np.bincount(first, fold.weights > 0)[first] - (fold.weights > 0)
        leaks += int(np.count_nonzero(trained[fold.held_out]))
    if (share := leaks / sum(len(fold.held_out) for fold in folds)) > _MOST_LEAKS:
        warn(
            f"{share:.0%} of the rows that cv holds out have a copy among its training rows, which "
            "rewards overfitting. Drop the copies, or use a number for cv "
            "and no groups that part them."
        )


def _with_originals(splits: Splits, first: Indices) -> Splits:
    """The same disjoint folds, with each copy moved to that of its original."""
    labels = np.full(len(first), -1)
    for fold, (_, test) in enumerate(splits):
        labels[test] = fold
    count, used = labels.max() + 1, labels >= 0
    labels = labels[first]
    if len(np.unique(labels[used])) < count:  # too few originals fell in some fold
        labels[used] = np.unique(first[used], return_inverse=True)[1] % count
    return [(used & (labels != fold), labels == fold) for fold in range(labels.max() + 1)]


def _shuffled(count: int, rows: Indices, classes: Any, groups: Any, seed: int) -> Splits:
    units = len(rows) if groups is None else len(np.unique(groups[rows]))
    if units < 2:
        what = "n_samples=1 of positive weight" if groups is None else "one group in groups"
        raise ValueError(
            f"cv cannot hold anything out with {what}: give n_iter or alpha to KernelRegressor or "
            "KernelClassifier, which without n_neighbors then need no folds"
        )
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
