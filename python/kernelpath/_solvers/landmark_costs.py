"""What landmarks and corrections take, in the units of `costs.py`, and so how many to have."""

from dataclasses import dataclass

import numpy as np

from .._select import constants
from .._select.problem import Problem


@dataclass(frozen=True)
class LandmarkCosts:
    problem: Problem
    single: bool
    probes: int

    def width(self, folds: int) -> int:
        """The directions that each target of this many folds adds with one product."""
        targets = folds * self.problem.k + self.probes
        return max(constants.CORRECTION_COLUMNS // targets, 1)

    @property
    def columns(self) -> int:
        folds = len(self.problem.folds)
        return (folds * self.problem.k + self.probes) * self.width(folds)

    def correction(self, rank: int, earlier: int = 0) -> float:
        """One product, its passes over the factor, and the folds' work on the `earlier` ones."""
        problem, n = self.problem, self.problem.n
        each = 2.0 * n * (self.columns + constants.FREE_ENTRY_COLUMNS) / (1 + self.single)
        each += constants.FACTOR_PASS_FLOPS * rank * (self.columns + constants.ENTRY_COLUMNS)
        vectors = constants.VECTOR_FLOPS * n / constants.FLOPS + constants.STEP_SECONDS
        vectors *= self.columns * max(problem.k**0.5, earlier / constants.TYPICAL_VECTORS)
        return float(n * each / problem.K.speed / constants.FLOPS + vectors)

    def landmarks(self, rank: int, folds: int) -> float:
        """The factor, its moments and their decompositions, which gain less from a fast device."""
        speed, (cubic, square) = self.problem.K.speed, constants.EIGEN_FLOPS
        small = constants.PARALLEL_EIGEN * folds * (cubic * rank + square) / speed**0.5
        tall = constants.LANDMARK_FLOPS * self.problem.n / speed
        return float(rank**2 * (tall + small) / constants.FLOPS)

    def first_landmarks(self) -> int:
        folds, rank = len(self.problem.folds), constants.LEAST_LANDMARKS
        while self.landmarks(rank, folds) < constants.FIRST_LANDMARKS_COST * self.correction(rank):
            rank += rank // 16
        return rank

    def most_landmarks(self, factor_bytes: float, host_bytes: float) -> int:
        problem = self.problem
        tall = constants.MEMORY_SHARE * factor_bytes / (len(problem.Y) * (8 - 4 * self.single))
        squares = 8 * constants.LANDMARK_SQUARES * (len(problem.folds) + 1)
        rows = np.count_nonzero(problem.folds[-1].row_weights)
        return int(min(tall, (host_bytes / 2 / squares) ** 0.5, rows, constants.MOST_LANDMARKS))

    def total(self) -> float:
        rank = self.first_landmarks()
        corrections = constants.TYPICAL_CORRECTIONS * self.correction(rank)
        return self.landmarks(rank, len(self.problem.folds)) + corrections

    def repays_growth(self, rank: int, folds: int, corrections: int, products_left: float) -> bool:
        saved = constants.GROWTH_SAVES * products_left * self.correction(rank, corrections)
        return saved > self.landmarks(round(constants.LANDMARKS_GROWTH * rank), folds)
