"""A rule names its candidates, and says which point of their path it wants."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..._methods import Method
from ..._typing import Floats
from ..judge import Choice, Judge
from ..path import Path
from ..problem import Problem

# Half an octave between candidates loses about 0.1% of the best error.
GRID_RATIO, GRID_LOSS = 2**0.5, 0.001
# Ridge starts at this many steps of GD, where it has fitted a seventeenth of the top component.
FIRST_RIDGE_STEPS = 1 / 16
# Iteration t of an accelerated method takes t steps to replay. Beside GD and ridge, which have
# closed forms and go on from there, it is not worth many.
MOST_STEPS_ALONE, MOST_STEPS_AMONG_OTHERS = 2**21, 2**14


@dataclass(frozen=True)
class Rule(ABC):
    methods: Sequence[Method]
    noise_std: Floats | float | None = None  # one for all the scores, or one for each
    rkhs_norm: float = 1.0

    # Whether it looks for a model, or is told which.
    searches = True
    # Whether it needs held-out rows. The other searches need the spectrum.
    validates = False
    # Whether its criterion can compare methods and bandwidths, and is a squared error.
    compares = True
    # The arguments of an estimator that its criterion depends on.
    reads: ClassVar[tuple[str, ...]] = ("noise_std", "rkhs_norm")

    @property
    def has_ridge(self) -> bool:
        return any(method.is_ridge for method in self.methods)

    @property
    def is_all_ridge(self) -> bool:
        return all(method.is_ridge for method in self.methods)

    @abstractmethod
    def choose(self, judge: Judge) -> Choice:
        """Compute a criterion from `judge.path`, and ask the judge for a point on it."""

    def candidates(self, problem: Problem, step: float, top: float, longest: float) -> Path:
        """Each method's grid, up to the `longest` effective time."""
        alone = len(self.methods) == 1
        most = MOST_STEPS_ALONE if alone else MOST_STEPS_AMONG_OTHERS
        grids = {}
        for method in self.methods:
            first = FIRST_RIDGE_STEPS / top if method.is_ridge else step
            values = grid(method, first, longest, step, problem.folds[-1].total_weight)
            grids[method] = values[values <= most] if method.is_stepped else values
        return Path.blank(problem, step, top, grids)


def grid(method: Method, first: float, last: float, step: float, total_weight: float) -> Floats:
    """Candidates whose effective time grows geometrically."""
    count = int(np.log(max(last / first, 1)) / np.log(GRID_RATIO)) + 1
    if method.is_ridge:
        return method.value_at(first * GRID_RATIO ** np.arange(count), step, total_weight)
    return _iterations(method, count).copy()


@lru_cache
def _iterations(method: Method, count: int) -> Floats:
    """They start at one step, so they are the same for every problem."""
    return np.unique(method.value_at(np.power(GRID_RATIO, range(count)), 1, 1))
