"""How much each column counts: how far the predictions move when it is shuffled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from .._select.problem import power_of_two_scale
from .._tune.metric import Metric
from .._typing import Floats, Indices

# Shuffling predicts about this many rows in all, and between these many for each column.
_SHUFFLED, _FEWEST_SHUFFLED, MOST_SHUFFLED = 16_384, 16, 512

# Past this many features, correcting a distance in NumPy costs less than the core's whole sum.
_WIDE = 200


class Term(NamedTuple):
    """share * member(metric(features))"""

    share: float
    member: Any
    metric: Metric

    def values(self, X: Floats) -> Floats:
        return self.share * np.reshape(self.member._function_values(self.metric(X)), (len(X), -1))


def importances(terms: list[Term], X: Floats, columns: Indices, count: int) -> Floats:
    """Each column's share of the squared change in the terms' sum, as one at a time is shuffled.

    X has features of rows in random order, and `columns` names each feature's column, in order.
    """
    used, starts = np.unique(columns, return_index=True)
    groups = np.split(np.arange(len(columns)), starts[1:])
    X = X[: np.clip(_SHUFFLED // len(used), _FEWEST_SHUFFLED, MOST_SHUFFLED)]
    before, changes = np.sum([term.values(X) for term in terms], axis=0), np.zeros(count)
    scale = power_of_two_scale(before - before[0])
    spread = np.std((before - before[0]) / scale, axis=0)
    spread[spread == 0] = 1
    moves = _moves_by_distances if len(columns) > _WIDE else _moves
    for column, *each in zip(used, *(moves(term, X, groups) for term in terms), strict=True):
        changes[column] = np.square(np.sum(each, axis=0) / scale / spread).sum()
    return changes / (changes.sum() or 1)


def _shuffled(X: Floats, features: Indices) -> Floats:
    X = X.copy()
    X[:, features] = np.roll(X[:, features], 1, axis=0)
    return X


def _moves(term: Term, X: Floats, groups: list[Indices]) -> Iterator[Floats]:
    before = term.values(X)
    return (term.values(_shuffled(X, own)) - before for own in groups)


def _moves_by_distances(term: Term, X: Floats, groups: list[Indices]) -> Iterator[Floats]:
    """The same. A distance is a sum over features, of which a column changes only its own."""
    kernel, metric = term.member._fitted_kernel(), term.metric
    power, profile = kernel.traits.gamma_power, replace(kernel, gamma=np.ones(1))
    name, factors = "cityblock" if power == 1 else "sqeuclidean", kernel.gamma ** (1 / power)
    points, centres = metric(X) * factors, term.member.X_fit_ * factors
    C = term.share * term.member.dual_coef_.reshape(len(centres), -1)

    def values(distances: Floats) -> Floats:
        lengths = np.maximum(distances, 0).reshape(-1, 1) ** (1 / power)
        entries = profile.operator(np.zeros((1, 1)), lengths).entries()
        return np.asarray(entries.reshape(distances.shape) @ C)

    before = values(distances := cdist(points, centres, name))
    for own in groups:
        moved = np.roll(points[:, own], 1, axis=0)
        if np.isin(own, metric.turned).any():  # those few are mixed with each other
            mixed, own = metric(_shuffled(X, own)) * factors, np.union1d(own, metric.turned)
            moved = mixed[:, own]
        change = cdist(moved, centres[:, own], name) - cdist(points[:, own], centres[:, own], name)
        yield values(distances + change) - before
