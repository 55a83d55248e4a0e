"""The rows that a kernel is learned on: a sample in two halves, and their blocks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from .. import _core
from .._kernels import Kernel
from .._select.problem import Fold, power_of_two_scale
from .._sketches.blocks import float_rows, sample
from .._typing import AnyArray, Floats, Indices, Mask, Points, Rows

# A value this many of its feature's spreads from the others is stray. If there is one, a third
# start measures the deviations with it held to one spread.
STRAY_SPREADS = 30
# The blocks see no value further out than this, so that the others keep their digits.
FAR_SPREADS = 1000
# A feature whose range is under this share of its size is constant but for rounding.
ROUNDING = 1e-15
# A row costs the square of its block's size, and a step reads a batch of blocks.
BLOCK_ROWS, BATCH_BLOCKS = 200, 2
# Neighbours are sought in a pool, and each half of it gives blocks of at most so many rows in all.
POOL_ROWS, HALF_ROWS = 20_000, 4000
# The pool is dense, so a wide table has fewer rows in it.
POOL_ENTRIES, MOST_FEATURES = 2**24, 10_000
# With fewer judged rows in a half, nothing is learned.
FEWEST_ROWS = 16
# With fewer groups, the halves would have too few each, and are drawn by rows.
FEWEST_GROUPS = 10
# The sets of rows that are left out of a block hold at most this many times its rows.
SET_ROWS = 4
# Features are rounded to this share of their spread, so that the rounding in a change of units
# does not steer the descent.
GRID = 2.0**-20
# A weight is at least this share of the mean, which keeps alpha / weight finite.
LEAST_WEIGHT = 1e-8


@dataclass(frozen=True)
class Task:
    """What is to be predicted, and from which rows."""

    Y: Floats  # (n, k)
    weights: Floats
    is_classes: bool = False  # whether Y is +-1, where more than right costs nothing
    deltas: Floats | None = None  # Huber's, for each target
    is_centred: bool = True
    folds: list[Fold] | None = None  # if some rows must not predict each other
    groups: AnyArray | None = None
    originals: Indices | None = None  # of each row, if some are copies


@dataclass(frozen=True)
class Batch:
    """A few blocks, which the core works on in parallel."""

    X: Points  # one block's rows after another's
    rows: Indices  # their places in the pool
    sizes: list[int]
    native: _core.BlockLoss
    weight: float  # of the judged rows
    squared_weight: float

    def errors(
        self, points: Floats, kernel: Kernel, alpha: float, *, with_gradient: bool
    ) -> _core.BlockErrors:
        name = str(kernel.function)
        return self.native(points, name, kernel.degree, kernel.coef0, alpha, with_gradient)

    def entries(self, kernel: Kernel) -> list[Floats]:
        """Each block's matrix, for `native.losses`."""
        ends = np.cumsum([0, *self.sizes])
        return [kernel.operator(self.X[a:b]).entries().T for a, b in pairwise(ends)]


Halves = list[list[Batch]]


class Pool:
    """Its rows are in random order. Each half judges what was learned on the other."""

    def __init__(
        self, X: Rows, task: Task, seed: int, most: int | None = None, size: int = POOL_ROWS
    ) -> None:
        """With its own limit of `most` rows, the pool is only judged, and sparse rows stay so."""
        if most is None and X.shape[1] > MOST_FEATURES:
            raise ValueError(
                f"X has {X.shape[1]:,} features, and widths are learned for at most "
                f"{MOST_FEATURES:,}. Use fewer, or one width for all, from "
                'KernelRegressor or KernelClassifier with gamma="cv"'
            )
        self._rng = np.random.default_rng(seed)
        size = most or min(size, POOL_ENTRIES // X.shape[1])
        rows, self.weights = _drawn(task, size, self._rng)
        distinct = (
            task.weights if task.originals is None else np.bincount(task.originals, task.weights)
        )
        self._all_rows = int(np.count_nonzero(distinct))
        points = float_rows(X, rows)
        self.X: Points = points.toarray() if sparse.issparse(points) and not most else points
        self.Y, self._bounds = _targets(task, rows, self.weights)
        self.has_amounts = not task.is_classes and bool(np.ptp(self.Y, axis=0).any())

        self._folds: list[tuple[Mask, Mask]] = []  # the rows judged, and those kept away
        self._is_judged = np.full(len(rows), task.folds is None)
        for fold in task.folds or ():
            judged = np.isin(rows, fold.held_out) & ~self._is_judged
            self._is_judged |= judged
            self._folds.append((judged, (fold.training_counts[rows] == 0) & ~judged))

        units = np.arange(len(rows))
        if task.groups is not None:
            groups = np.unique(task.groups[rows], return_inverse=True)[1]
            if groups.max() + 1 >= FEWEST_GROUPS:
                units = self._rng.permutation(groups.max() + 1)[groups]
        self._halves = [np.flatnonzero(units % 2 == half) for half in (0, 1)]

    @property
    def keeps_rows_apart(self) -> bool:
        return bool(self._folds)

    @property
    def can_teach(self) -> bool:
        """Whether there are rows enough, and anything to predict."""
        fewest = min(np.count_nonzero(self._is_judged[half]) for half in self._halves)
        return bool(fewest >= FEWEST_ROWS and np.ptp(self.Y, axis=0).any())

    @property
    def seen_share(self) -> float:
        """Of all the rows, those that the blocks hold."""
        return min(len(self.X), 2 * HALF_ROWS) / self._all_rows

    def standardise(self, *, centre: bool) -> Floats:
        """Give each feature a mean square of 1, and return what it was divided by."""
        X = fenced(self.X, FAR_SPREADS) if centre else self.X
        p, scale = self.weights / self.weights.sum(), power_of_two_scale(X)
        X = X / scale
        if centre:
            is_varied = np.ptp(X, axis=0) > ROUNDING * abs(X[0])
            X = (X - X[0] - p @ (X - X[0])) * is_varied
        spreads = np.sqrt(p @ X**2)
        spreads[spreads == 0] = 1
        self.X = on_grid(X / spreads)
        return np.asarray(spreads * scale)

    def random_blocks(self) -> Halves:
        return [self._batches(np.array_split(own, _block_count(len(own)))) for own in self._halves]

    def near_blocks(self, points: Points) -> Halves:
        """Of neighbours among the pool's mapped `points`."""
        parts = (_neighbours(points, own, _block_count(len(own))) for own in self._halves)
        return [self._batches(own) for own in parts]

    def _batches(self, parts: list[Indices]) -> list[Batch]:
        parts = [parts[i] for i in self._rng.permutation(len(parts))]
        parts = [part for part in parts if self._is_judged[part].any()]
        parts, size = parts[: _block_count(HALF_ROWS)], BATCH_BLOCKS
        return [self._batch(parts[i : i + size]) for i in range(0, len(parts), size)]

    def _batch(self, parts: list[Indices]) -> Batch:
        blocks, judged = [], []
        for part in parts:
            sets = self._sets(part)
            lowest, highest = (bound[part] for bound in self._bounds)
            blocks.append(_core.RowBlock(self.Y[part], lowest, highest, self.weights[part], sets))
            judged.append(part[[i for rows, count in sets for i in rows[:count]]] if sets else part)
        places, sizes = np.concatenate(parts), [len(part) for part in parts]
        X, weights = self.X[places], self.weights[np.concatenate(judged)]
        return Batch(
            X, places, sizes, _core.BlockLoss(blocks), weights.sum(), float(weights @ weights)
        )

    def _sets(self, part: Indices) -> list[tuple[list[int], int]]:
        """For each fold, the block's rows that it judges, and then the others that it lacks."""
        sets, room = [], SET_ROWS * len(part)
        for f in self._rng.permutation(len(self._folds)):
            judged, away = (np.flatnonzero(mask[part]).tolist() for mask in self._folds[f])
            if judged and len(judged + away) <= room:
                sets.append((judged + away, len(judged)))
                room -= len(judged + away)
        return sets


def _drawn(task: Task, most: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """About `most` rows at most, and their weights. A copy adds its weight to its original."""
    # Rounded for the same reason as the features.
    digits, exponents = np.frexp(task.weights / task.weights.max())
    weights = np.ldexp(on_grid(digits), exponents)
    if task.originals is not None:
        weights = np.bincount(task.originals, weights, len(weights))
    if np.count_nonzero(weights) > most:  # rare kinds of row must not vanish from the sample
        kinds = np.zeros(len(weights), np.intp)
        if task.is_classes:
            kinds = 2 * (task.Y.argmax(axis=1) + (task.Y.max(axis=1) > 0))
        for fold in task.folds or ():
            kinds[fold.held_out] |= 1
        totals = np.bincount(kinds, weights)
        weights = weights / np.sqrt(np.where(totals > 0, totals, 1))[kinds]
    rows, chances = sample(weights, most, rng)
    order, weights = rng.permutation(len(rows)), weights[rows] / chances
    return rows[order], np.maximum(weights / weights.mean(), LEAST_WEIGHT)[order]


def _targets(task: Task, rows: Indices, weights: Floats) -> tuple[Floats, tuple[Floats, Floats]]:
    """Standardised targets, and the bounds of a miss that `RowBlock` takes."""
    given, p = task.Y[rows], weights / weights.sum()
    scale = power_of_two_scale(given)
    Y = given / scale
    centred = Y - Y[0] - p @ (Y - Y[0])
    Y, free = centred if task.is_centred else Y, np.full(Y.shape, np.inf)
    if task.is_classes:
        return Y, (np.where(given > 0, 0, -free), np.where(given < 0, 0, free))
    spread = np.sqrt(p @ centred**2)
    spread[spread == 0] = 1
    with np.errstate(over="ignore"):
        bound = free if task.deltas is None else np.minimum(free, task.deltas / scale / spread)
    return on_grid(Y / spread), (-bound, bound)


def fenced(X: Floats, reach: float) -> Floats:
    """X, held within `reach` times the spread of the middle half of each feature's values.

    A value counts once, however many rows have it, so a common mark such as -9999 is outside too.
    """
    halves = (np.unique(feature) / 2 for feature in X.T)
    low, high = np.array([own[[len(own) // 4, -1 - len(own) // 4]] for own in halves]).T
    with np.errstate(over="ignore"):
        return np.clip(X, 2 * (low - reach * (high - low)), 2 * (high + reach * (high - low)))


def on_grid(values: Floats) -> Floats:
    return np.asarray(np.rint(values / GRID) * GRID)


def _block_count(rows: int) -> int:
    """One, or whole batches."""
    size = BATCH_BLOCKS
    return 1 if rows <= BLOCK_ROWS else size * -(-rows // (size * BLOCK_ROWS))


def _neighbours(points: Points, rows: Indices, count: int) -> list[Indices]:
    """Cut the rows across their longest axis, again and again, into `count` equal parts."""
    if count == 1:
        return [rows]
    own, along = points[rows], np.cos(np.arange(len(rows)) ** 2.0)
    own = own if sparse.issparse(own) else own - own.mean(axis=0)
    for _ in range(4):  # the power method
        along = own @ ((along - along.mean()) @ own)
        along /= abs(along).max() or 1
    rows, left = rows[np.argsort(on_grid(along), kind="stable")], count // 2
    cut = len(rows) * left // count
    return _neighbours(points, rows[:cut], left) + _neighbours(points, rows[cut:], count - left)
