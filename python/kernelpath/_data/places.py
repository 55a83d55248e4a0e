"""Which rows of X lie together: at one place, far nearer than to any other row, or in clusters.

No column's origin or unit matters, and nor does the precision at which a row was rounded.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .._partitioned import stacked
from .._sketches.blocks import blocks, filled_columns, spaced_rows
from .._typing import Floats, Indices, Mask, Points, Rows
from .._validation import is_numeric

# Rows are compared along this many random directions, in which a tree is still quick.
_DIRECTIONS = 3

# Values that differ by a smaller share are equal but for the arithmetic's errors.
_GRID = 2.0**-40

# These many points show whether a search of them all is worthwhile.
_SAMPLED = 512

# A place holds at most this many roundings of a row. This share of the rows that are found to share
# a place may do so by chance.
_MOST_ROUNDINGS, _BY_CHANCE = 4, 0.02

# Rows are clustered where a quarter of the halfway points lie this many times further from them
# than the median row does. Evenly scattered rows give about 2. A sample of this size shows it.
_CLUSTERED, _MOST_SHADOWS = 5, 2**17


def places_of(X: Rows, is_used: Mask) -> Indices:
    """A number for the place of each row that is used, from 0 and without gaps."""
    if not is_numeric(X):  # a row's text stands for it
        known: dict[str, int] = {}
        return np.array([known.setdefault(repr(row), len(known)) for row in X[is_used].tolist()])
    tree, places = _shadows(X, is_used)
    some = spaced_rows(tree.n, _SAMPLED)
    if tree.n <= _MOST_ROUNDINGS or (_leaders(tree, some) == some).all():
        return places
    return np.unique(_leaders(tree, np.arange(tree.n)), return_inverse=True)[1][places]


def are_clustered(X: Rows, is_used: Mask) -> bool:
    """Whether points halfway between two rows lie much further from the rows than a row does."""
    if not is_numeric(X):
        return False
    rng = np.random.default_rng(0)
    tree, places = _shadows(X, is_used & (rng.random(len(is_used)) * is_used.sum() < _MOST_SHADOWS))
    first, second = rng.choice(places, (2, _SAMPLED))
    nearest = tree.query(tree.data[first], 2)[0][:, 1]
    nearest[np.bincount(places)[first] > 1] = 0
    halfway = tree.query((tree.data[first] + tree.data[second]) / 2)[0]
    return bool(np.quantile(halfway, 0.75) > _CLUSTERED * np.median(nearest))


def _shadows(X: Rows, is_used: Mask) -> tuple[KDTree, Indices]:
    """The distinct rows along a few random directions, and which of them each row is."""
    X = filled_columns(X)[0]
    halves, rng = stacked(_extremes, None, X, is_used) / 2, np.random.default_rng(0)
    ranges = np.ptp(halves, axis=0)
    ranges[ranges <= _GRID * abs(halves[0]) + 1e-300] = np.inf  # a constant column
    directions = rng.standard_normal((len(ranges), _DIRECTIONS)) / len(ranges) ** 0.5
    points = np.rint(stacked(_projected, directions / ranges[:, None], X, is_used) / _GRID)
    keys = sum(own * factor for own, factor in zip(points.T, rng.random(_DIRECTIONS), strict=True))
    _, distinct, places = np.unique(keys, True, True)
    return KDTree(points[distinct], balanced_tree=False, compact_nodes=False), places


def _used(X: Rows, is_used: Mask) -> Iterator[Points]:
    return (own if is_used[rows].all() else own[is_used[rows]] for rows, own in blocks(X, 1))


def _extremes(_: None, X: Rows, is_used: Mask) -> Floats:
    """Rows that hold each column's least and greatest value."""
    ends = [end(axis=0) for own in _used(X, is_used) if own.shape[0] for end in (own.min, own.max)]
    ends = [own.toarray() if sparse.issparse(own) else own for own in ends]
    return np.vstack([np.empty((0, X.shape[1])), *ends])


def _projected(directions: Floats, X: Rows, is_used: Mask) -> Floats:
    return np.vstack([own @ directions for own in _used(X, is_used)])


def _leaders(tree: KDTree, points: Indices) -> Indices:
    """For each of these points, the first one at its place.

    By chance, the distance to a neighbour is under t times that to the next with a probability of
    at most about t. So these ratios are p-values, and Benjamini and Hochberg's rule sets the cut.
    """
    distances, neighbours = tree.query(tree.data[points], _MOST_ROUNDINGS + 1)
    ratios = distances[:, :-1] / distances[:, 1:]  # the first is that of the point itself
    least = np.sort(ratios[:, 1:].min(axis=1))
    cut = least[least <= _BY_CHANCE * np.arange(1, len(least) + 1) / len(least)].max(initial=0)
    is_inside = np.logical_or.accumulate(ratios[:, ::-1] <= cut, axis=1)[:, ::-1]
    return np.asarray(np.where(is_inside, neighbours[:, :-1], tree.n).min(axis=1))
