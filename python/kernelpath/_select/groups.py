"""Folds as groups of rows. Every fold treats the rows of a group alike, so one pass that sums each
group serves all of them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .._typing import AnyArray, Floats, Indices
from .problem import Fold, row_counts

# Each group has an m x m sum. Splits that overlap cut the rows into more, and take further passes.
_MOST_GROUPS = 12


@dataclass(frozen=True)
class Grouping:
    labels: AnyArray  # (n,): each row's group
    training: Indices  # (folds, groups): how many times a fold trains on a group's rows
    held_out: Indices  # (folds, groups): how many times it is judged on them

    @classmethod
    def whole(cls, n: int) -> "Grouping":
        return cls(np.zeros(n, np.uint8), np.zeros((0, 1), np.intp), np.zeros((0, 1), np.intp))

    @property
    def count(self) -> int:
        return int(self.training.shape[1])

    def cut_by(self, fold: Fold) -> "Grouping":
        """With one more fold."""
        keys, trained = self.labels.astype(np.intp), fold.training_counts
        judged = row_counts(fold.held_out, len(keys))
        shape = self.count, int(trained.max()) + 1, int(judged.max()) + 1
        for digit, base in zip((trained, judged), shape[1:], strict=True):
            keys *= base
            keys += digit
        present = np.bincount(keys) > 0
        old, training, held_out = np.unravel_index(np.flatnonzero(present), shape)
        return Grouping(
            (np.cumsum(present) - 1).astype(np.min_scalar_type(len(old)))[keys],
            np.vstack([self.training[:, old], training]),
            np.vstack([self.held_out[:, old], held_out]),
        )

    def fold_sums(self, sums: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Each fold's training and held-out sums, from the groups'."""
        for training, held_out in zip(self.training, self.held_out, strict=True):
            yield _combined(sums, training), _combined(sums, held_out)


def groupings(folds: Iterable[Fold], n: int) -> list[Grouping]:
    """One for each pass over the rows. Together they hold the folds in order."""
    passes = [Grouping.whole(n)]
    for fold in folds:
        finer = passes[-1].cut_by(fold)
        if finer.count <= _MOST_GROUPS or len(finer.training) == 1:
            passes[-1] = finer
        else:
            passes.append(Grouping.whole(n).cut_by(fold))
    return passes


def _combined(sums: Floats, counts: Indices) -> Floats:
    if counts.sum() == 1:  # a fold's held-out rows are usually one group, which needs no copy
        return np.asarray(sums[counts.argmax()])
    total: Floats = np.zeros_like(sums[0])
    for group in np.flatnonzero(counts):
        total += sums[group] if counts[group] == 1 else counts[group] * sums[group]
    return total
