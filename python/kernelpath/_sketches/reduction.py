"""All that a least-squares fit needs of its rows, in a size that does not grow with them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._losses import SquaredLoss
from .._paths.problem import power_of_two_scale
from .._typing import Floats, Indices, Rows
from .blocks import require_memory, sample
from .features import FeatureMap, largest_squared_norm
from .groups import Grouping
from .moments import Units, block_moments
from .partitioned import summed

# Held-out rows, over all the folds, for what sums cannot give: intervals, and scores other than the
# squared error. A coverage is then known to 0.2%.
MOST_HELD_OUT = 30_000

# A class is sampled as if it had at least this share of the average class's weight.
_RARE = 0.1


class Data(NamedTuple):
    X: Rows
    targets: Floats  # (rows, k)
    weights: Floats


class HeldOut(NamedTuple):
    """A sample of one fold's held-out rows, weighted to stand for all of them."""

    data: Data
    rows: Indices  # their numbers, by which a row that several folds hold out is known


@dataclass(frozen=True)
class Reduction:
    features: FeatureMap
    units: Units
    # Each fit's training sums and held-out sums, if it has any. The last fit is the one kept. They
    # are read once, in order.
    sums: Iterable[tuple[Floats, Floats | None]]
    held_out: list[HeldOut]  # for each fit that has held-out sums
    samples: int  # training rows of positive weight
    largest_squared_norm: Callable[[], float]  # called only for step="bound"


def reduce_rows(
    features: FeatureMap,
    training: Data,
    validation: Data | None,
    passes: list[Grouping],
    *,
    fit_intercept: bool,
    classes: bool,
    seed: int,
) -> Reduction:
    """`classes` says that the targets are +-1 for classes, of which the sample must miss none."""
    X, targets, weights = training
    both = [training] if validation is None else [training, validation]
    scale = power_of_two_scale(np.vstack([abs(data.targets).max(axis=0) for data in both]))
    origin = np.zeros_like(scale)
    if fit_intercept:
        origin = SquaredLoss().constant(targets / scale, weights / weights.sum(), scale)
    units = Units(scale, origin, float(power_of_two_scale(weights)))

    folds = sum(len(grouping.training) for grouping in passes)
    squares = max(grouping.count for grouping in passes) + 2 * folds + 5
    advice = "lower n_components" + (", or use fewer folds" if folds > 5 else "")
    require_memory(squares * (features.size + 1 + len(scale)) ** 2, advice)

    def sums() -> Iterator[tuple[Floats, Floats | None]]:
        for grouping in passes:
            groups = _moments(features, units, training, grouping)
            yield from grouping.fold_sums(groups)
        full, held_out = groups.sum(axis=0), None
        del groups
        if validation is not None:
            one = Grouping.whole(len(validation.weights))
            own = Units(scale, origin, float(validation.weights.max()))
            held_out = _moments(features, own, validation, one)[0]
        yield full, held_out

    rng = np.random.default_rng(seed)
    most = max(MOST_HELD_OUT // max(folds, 1), 1)
    held_out = [
        _sampled(training, counts[grouping.labels], most, classes, rng)
        for grouping in passes
        for counts in grouping.held_out.astype(np.min_scalar_type(grouping.held_out.max(initial=0)))
    ]
    if validation is not None:
        held_out.append(_sampled(validation, np.ones(len(validation.weights)), most, classes, rng))
    return Reduction(
        features,
        units,
        sums(),
        held_out,
        int(np.count_nonzero(weights)),
        lambda: largest_squared_norm(features, X, weights),
    )


def _moments(features: FeatureMap, units: Units, data: Data, grouping: Grouping) -> Floats:
    reduce = partial(_moments_of_part, units, grouping.count)
    return np.asarray(summed(reduce, features, *data, grouping.labels))


def _moments_of_part(units: Units, groups: int, features: FeatureMap, *rows: Any) -> Floats:
    X, targets, weights, labels = rows
    return block_moments(features, units, X, targets, weights, labels, groups)


def _sampled(
    data: Data, counts: Floats, most: int, classes: bool, rng: np.random.Generator
) -> HeldOut:
    rows = np.flatnonzero(counts)
    importance = weights = data.weights[rows] / data.weights.max() * counts[rows]
    if classes and len(rows) > most:
        signs = data.targets[rows]
        labels = signs.argmax(axis=1) if signs.shape[1] > 1 else (signs[:, 0] > 0).astype(np.intp)
        totals = np.bincount(labels, weights)
        floor = _RARE * totals.mean()
        importance = weights * (floor / np.clip(totals, 1e-12 * floor, floor))[labels]
    # A small sample could come out empty by chance.
    taken, chances = sample(importance, max(most, 100), rng)
    rows = rows[taken]
    return HeldOut(Data(data.X[rows], data.targets[rows], weights[taken] / chances), rows)
