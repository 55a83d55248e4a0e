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
    product_share: float = 1

    def width(self, folds: int) -> int:
        """The directions that each target of this many folds adds with one product."""
        targets = folds * self.problem.k + self.probes
        return max(constants.CORRECTION_COLUMNS // targets, 1)

    @property
    def columns(self) -> int:
        folds = len(self.problem.folds)
        return (folds * self.problem.k + self.probes) * self.width(folds)

    def _passes(self, rank: int, columns: int) -> float:
        """Over the factor, for so many columns."""
        work = constants.FACTOR_PASS_FLOPS * self.problem.n * rank * columns
        return work / self.problem.K.speed / constants.FLOPS

    def correction(self, rank: int, earlier: int = 0) -> float:
        """One product, its passes over the factor, and the folds' work on the `earlier` ones."""
        problem, n, columns = self.problem, self.problem.n, self.columns
        product = 2.0 * n**2 * (columns + constants.FREE_ENTRY_COLUMNS) / (1 + self.single)
        product *= self.product_share
        vectors = (constants.VECTOR_FLOPS * n + constants.BAND_FLOPS * rank) / constants.FLOPS
        vectors += constants.STEP_SECONDS
        vectors *= columns * max(problem.k**0.5, earlier / constants.TYPICAL_VECTORS)
        passes = self._passes(rank, columns + constants.ENTRY_COLUMNS)
        return float(product / problem.K.speed / constants.FLOPS + passes + vectors)

    def landmarks(self, rank: int, folds: int) -> float:
        """The factor, its moments and their reductions, which gain less from a fast device."""
        speed, (cubic, square) = self.problem.K.speed, constants.REDUCTION_FLOPS
        small = folds * (cubic * rank + square) / speed**0.5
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

    def best_landmarks(self, rank: int, corrections: list[int], left: float, decay: float) -> int:
        """With `left` products to go, if the trace of the remainder falls as rank^-decay.

        Its top eigenvalue falls by one more power, and the products as the root of that.
        """
        earlier = max(corrections)

        def cost(grown: int) -> float:
            fixed = self.landmarks(grown, len(corrections)) + self._passes(grown, sum(corrections))
            products = left * (grown / rank) ** (-(1 + decay) / 2)
            return float(products * self.correction(grown, earlier) + fixed * (grown > rank))

        ranks = [int(factor * rank) for factor in (1, *constants.LANDMARKS_GROWTHS)]
        return min(ranks, key=cost)
