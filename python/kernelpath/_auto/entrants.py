"""The kernels and metrics that races have found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._blas import one_blas_thread
from .._fit.progress import watched_budget
from .._kernels import Kernel
from .._select.likelihood import RidgeLikelihood
from .._select.problem import power_of_two_scale
from .._tables.encoder import Encoded
from .._tune.descent import Candidate
from .._tune.likelihood import MOST_ROWS, likeliest
from .._tune.metric import STARTS, Metric, standardising
from .._tune.pool import Pool, Task, on_grid
from .._tune.race import KERNELS, polished, race
from .._typing import Floats, Indices

# The likelihood tries these, from the one that settles its start.
_LIKELY_KERNELS = "matern52", "rbf", "matern12"
# In a robust race, a miss past this share of the target's deviation costs only in proportion.
_ROBUST_SPREADS = 0.5
# On all the rows, the best alpha is seldom over this many times that of the blocks.
_ALPHA_MARGIN = 4
# The plain kernel's rows lie this far apart, so that its model is nearly a line.
_PLAIN_DISTANCE = 0.3


@dataclass(frozen=True)
class Entrant:
    kernel: str
    features: Indices  # those that its metric reads
    metric: Metric
    logged: Indices | None  # the targets that it takes on a log scale
    alpha: float | None  # which the best is seldom above; None if no race has learned it
    optimism: float
    loss: float = np.inf  # in the race's blocks
    likelihood: RidgeLikelihood | None = None


def features_with(encoding: Encoded, role: str) -> Indices:
    """Many labels are told by their "means" or by their "signs", and never by both.

    The other rows of a level have means that hold a row's own target. A kernel that could also tell
    the level would read that target off them, and be judged far too well.
    """
    roles = encoding.roles
    return np.flatnonzero(~np.isin(roles, list({"means", "signs", "elapsed"} - {role})))


class Race(NamedTuple):
    features: Indices
    logged: Indices | None
    seed: int
    most: int  # of its finalists
    kernels: Sequence[str] = KERNELS
    is_robust: bool = False

    def run(
        self, encoding: Encoded, task: Task, curvature: float, *, polishes: bool, verbose: bool
    ) -> list[Entrant]:
        """The finalists, from the best. `curvature` is the usual one of their loss."""
        X, features, kernels = encoding.X, self.features, list(map(Kernel.named, self.kernels))
        X = X if len(features) == X.shape[1] else X.take(features, axis=1)
        owners = _owners(encoding, features)
        if self.is_robust and task.deltas is None:
            task = replace(task, deltas=_ROBUST_SPREADS * _spreads(task))
        with one_blas_thread(), watched_budget(np.inf, verbose) as budget:
            pool = Pool(X, task, self.seed)
            pool.X = on_grid(pool.X)
            starts = _starts(encoding, features, pool.X, pool.weights)
            lines = race(pool, kernels, starts, owners, budget.report, self.most, may_turn=True)
        if polishes:
            lines[0] = polished(lines[0], X, task, self.seed)
        unit = (
            _ALPHA_MARGIN
            * curvature
            * float(task.weights[task.weights > 0].mean())
            * pool.can_teach
        )
        return [self._entrant(line, unit * line.alpha or None) for line in lines]

    def by_likelihood(self, encoding: Encoded, task: Task) -> list[Entrant]:
        """What the marginal likelihood prefers, if the rows are few enough."""
        if np.count_nonzero(task.weights) > MOST_ROWS:
            return []
        pool = Pool(encoding.X.take(features := self.features, axis=1), task, self.seed)
        pool.X, kernels = on_grid(pool.X), list(map(Kernel.named, _LIKELY_KERNELS))
        starts, found = _starts(encoding, features, pool.X, pool.weights), []
        for own in likeliest(pool, kernels, starts, _owners(encoding, features), self.most):
            given = str(own.kernel.function), features, own.metric, self.logged
            found.append(Entrant(*given, None, own.optimism, likelihood=own.likelihood))
        return found

    def _entrant(self, line: Candidate, alpha: float | None) -> Entrant:
        own = self.features, line.metric, self.logged, alpha
        return Entrant(str(line.kernel.function), *own, line.optimism, line.loss)


def _spreads(task: Task) -> Floats:
    p, scale = task.weights / task.weights.sum(), power_of_two_scale(task.Y)
    centred = task.Y / scale - p @ (task.Y / scale)
    return np.asarray(scale * np.sqrt(p @ centred**2))


def plain(encoding: Encoded, features: Indices, weights: Floats) -> Entrant:
    """A wide kernel with equal widths, which has learned nothing by chance."""
    X, weights = encoding.X[np.ix_(weights > 0, features)], weights[weights > 0]
    start = _starts(encoding, features, on_grid(X), weights / weights.max())[0]
    metric = replace(start, rises=_PLAIN_DISTANCE * start.rises)
    return Entrant("rbf", features, metric, None, None, 1.0)


def _owners(encoding: Encoded, features: Indices) -> Indices:
    return np.unique(encoding.owners[features], return_inverse=True)[1]


def _starts(encoding: Encoded, features: Indices, X: Floats, weights: Floats) -> list[Metric]:
    starts, owners = [], _owners(encoding, features)
    for unit, by in zip((encoding.tempered, encoding.linear), STARTS, strict=True):
        unit = replace(unit, pieces=[unit.pieces[j] for j in features], rises=unit.rises[features])
        starts.append(standardising(unit, owners, X, weights, by))
    return starts
