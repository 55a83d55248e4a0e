"""All that a least-squares fit needs of its rows, in a size that does not grow with them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._partitioned import summed
from .._select.groups import Grouping, groupings
from .._select.problem import Fold, Problem, power_of_two_scale
from .._typing import Floats, Rows
from .blocks import require_memory, sample
from .matrix import SketchedMatrix
from .moments import block_moments

# Held-out rows, over all the folds, for what sums cannot give: intervals, and scores other than the
# squared error. A coverage is then known to 0.2%.
MOST_HELD_OUT = 30_000

# A class is sampled as if it had at least this share of the average class's weight.
_RARE = 0.1


def fold_sums(problem: Problem, K: SketchedMatrix) -> Iterator[tuple[Floats, Floats | None]]:
    """Each fold's training sums, and its held-out sums if it has any, of the centred targets."""
    (*folds, kept), n = problem.folds, problem.n
    own = (
        folds if K.X_val is None else [Fold(f.row_weights, counts=f.training_counts) for f in folds]
    )
    passes, each = groupings(own, n), iter(folds)
    squares = max(grouping.count for grouping in passes) + 2 * len(folds) + 5
    advice = "lower n_components" + (", or use fewer folds" if len(folds) > 5 else "")
    require_memory(squares * (K.features.size + 1 + problem.k) ** 2, advice)

    def reduce(X: Rows, Y: Floats, weights: Floats, grouping: Grouping) -> Floats:
        # These units keep the sums in range, and their differences from cancelling.
        unit = float(power_of_two_scale(weights))
        moments = partial(block_moments, grouping.count, problem.intercepts[-1], unit)
        return np.asarray(summed(moments, K.features, X, Y, weights, grouping.labels))

    def of_new_rows(fold: Fold) -> Floats:
        weights = np.bincount(fold.held_out - n, fold.held_out_weights, count := len(problem.Y) - n)
        return np.asarray(
            reduce(K.X_val, problem.Y[n:], weights.astype(float), Grouping.whole(count))[0]
        )

    for grouping in passes:
        groups = reduce(K.X, problem.Y[:n], kept.row_weights, grouping)
        for (sums, held_out), fold in zip(grouping.fold_sums(groups), each, strict=False):
            yield sums, held_out if K.X_val is None else of_new_rows(fold)
    whole = groups.sum(axis=0)
    del groups
    yield whole, of_new_rows(kept) if len(kept.held_out) else None


def sampled_folds(
    problem: Problem, in_all: int | None = None, emphasis: Floats | None = None
) -> list[Fold]:
    """The folds, each with a sample of its held-out rows that is weighted to stand for them all.

    A row's `emphasis` multiplies its chance.
    """
    rng = np.random.default_rng(problem.seed)
    # A small sample could come out empty by chance.
    most = max((in_all or MOST_HELD_OUT) // max(len(problem.judged), 1), 100)
    return [_sampled(problem, fold, most, emphasis, rng) for fold in problem.folds]


def _sampled(
    problem: Problem, fold: Fold, most: int, emphasis: Floats | None, rng: np.random.Generator
) -> Fold:
    rows, places = np.unique(fold.held_out, return_inverse=True)
    importance = weights = np.bincount(places, fold.held_out_weights).astype(float)
    if problem.score.joint and len(rows) > most:  # the sample must miss no class
        signs = problem.Y[rows]
        labels = signs.argmax(axis=1) if signs.shape[1] > 1 else (signs[:, 0] > 0).astype(np.intp)
        totals = np.bincount(labels, weights)
        floor = _RARE * totals.mean()
        importance = weights * (floor / np.clip(totals, 1e-12 * floor, floor))[labels]
    elif emphasis is not None:
        importance = weights * emphasis[rows]
    taken, chances = sample(importance, most, rng)
    return Fold(fold.row_weights, rows[taken], fold.counts, weights[taken] / chances)
