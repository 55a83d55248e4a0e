"""The chosen models, and how they were reached."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._typing import Floats
from .judge import Choice
from .problem import Fold

# A path that ended was still falling if its last span of 4 gained this margin.
FALLING_SPAN, STILL_FALLING = 3.9, 0.05


class Models(NamedTuple):
    coefficients: Floats  # (models, rows of the basis, k)
    intercepts: Floats  # (models, k)


@dataclass(frozen=True)
class Result:
    """Arrays are in the solvers' scaled units."""

    solver: str
    choice: Choice  # among the rows that are shown
    models: Models
    held_out: list[tuple[Fold, Floats]]  # each judged fold, and the last model's predictions on it
    stages: Models | None = None  # the model at every row, if K cannot be had again
    limit: str | None = None  # what cut the solver short: "max_products" or "memory"
    tol: float | None = None  # what an iterative solver aimed at
    landmarks: int = 0
    is_cheap: bool = False  # whether few products reached the end of the path
    is_widened: bool = False  # whether float32 rows were taken as float64
    warning: str | None = None
    # Why a search ended too soon, and the remedy in a batch estimator's arguments.
    shortfall: tuple[str, str] | None = None

    @property
    def reasons(self) -> list[str]:
        """For each score, why its path ended."""
        if self.limit and self.choice.excess > 1:
            return [self.limit] * len(self.choice.reasons)
        return [reason or self.limit or "precision" for reason in self.choice.reasons]

    def falls(self, reason: str, share: float, gain: float = STILL_FALLING) -> bool:
        """Whether a curve ended for this reason while falling, above this share of its start."""
        choice, path = self.choice, self.choice.path
        assert choice.criterion is not None
        for j in np.flatnonzero(np.array(self.reasons) == reason):
            row = (errors := choice.criterion[:, j]).argmin()
            own = path.curve == path.curve[row]
            before = errors[own & (path.time * FALLING_SPAN <= path.time[row])]
            if len(before) and share * before[0] < errors[row] < (1 - gain) * before[-1]:
                return True
        return False
