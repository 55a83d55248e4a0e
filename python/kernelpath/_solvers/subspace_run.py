"""The landmarks that all the folds share, and each fold's corrections. See subspace.hpp."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import _core, _system
from .._matrices import ExactMatrix
from .._select import constants
from .._select.groups import groupings
from .._select.loop import CannotServe
from .._select.problem import Fold, Problem
from .._typing import Floats
from . import costs


class SubspaceRun:
    """`K` is the problem's matrix, or that in float32. The kept fold's targets are followed by
    `probes` columns of random signs.
    """

    def __init__(self, problem: Problem, K: ExactMatrix, probes: int) -> None:
        self.problem, self.K = problem, K
        self._generator = np.random.default_rng(problem.seed)
        self._probes = self._generator.choice([-1.0, 1.0], (problem.n, probes))
        self.width = max(constants.CORRECTION_COLUMNS // (len(problem.folds) * problem.k), 1)
        self.columns = len(problem.folds) * (problem.k + probes) * self.width
        self._products = K.for_few_products().operator(self.columns)
        self._memory = _system.available_memory() * constants.MEMORY_SHARE
        self._diagonal = K.diagonal()
        submatrices = K.kernel.submatrices(K.X, K.X_val)
        self._factor, floor = K.factor(submatrices), constants.EXPLAINED[K.single_precision]
        self._landmarks = _core.Landmarks(
            submatrices, self._factor, self._diagonal, problem.folds[-1].p, floor
        )
        self._folds: dict[int, _core.Subspace] = {}
        self._spectra: dict[int, list[_core.SubspaceSpectrum]] = {}
        self._basis = 0.0, 0
        self._most = costs.most_landmarks(problem, K)
        self.rank = self.products = self.products_on_rank = 0
        self.grow(costs.first_landmarks(problem, K, self.columns), range(len(problem.folds)))

    @property
    def can_grow(self) -> bool:
        return self.rank < self._most

    def grow(self, rank: int, folds: Sequence[int]) -> None:
        """Only these folds go on."""
        rank = min(rank, self._most)
        try:
            self._landmarks.grow(rank, self._generator.random)
        except ValueError as error:  # Lanczos can tell an indefinite K from a rounded one
            raise CannotServe from error
        if self._factor.rank < rank:
            self._most = self._factor.rank
        if self._factor.rank == 0:
            raise CannotServe
        if self._factor.rank == self.rank:
            return
        self.rank, self.products_on_rank, self._spectra = self._factor.rank, 0, {}
        earlier, self._folds = self._folds, {}
        moments = list(self._moments([self.problem.folds[f] for f in folds]))
        for f, (values, vectors) in zip(folds, self.K.decomposed(moments), strict=True):
            self._folds[f] = self._subspace(f, values, vectors)
            if f in earlier:
                self._folds[f].inherit(earlier.pop(f))

    def _moments(self, folds: list[Fold]) -> Iterator[Floats]:
        """Of F's columns, on each fold's training rows."""
        problem, weights = self.problem, folds[-1].row_weights
        trained = [replace(fold, held_out=fold.held_out[:0], counts=fold.training_counts) for fold in folds]
        order = iter(folds)
        for grouping in groupings(trained, problem.n):
            totals = [np.zeros((self.rank, self.rank)) for _ in grouping.training]
            own = [next(order) for _ in totals]
            for group in np.flatnonzero(grouping.training.any(axis=0)):
                rows = np.flatnonzero((grouping.labels == group) & (weights > 0))
                sums = self._factor.moments(rows, weights[rows] / weights.max()).T
                for total, count in zip(totals, grouping.training[:, group], strict=True):
                    if count:
                        total += sums if count == 1 else count * sums
            for total, fold in zip(totals, own, strict=True):
                total *= weights.max() / fold.total_weight
                if problem.is_free:
                    means = self._factor.transposed_times(fold.p[:, None])
                    total -= means * means.T
                if not np.isfinite(total).all():
                    raise ValueError("the kernel's values are too large to square: scale X down")
                yield total

    def _subspace(self, f: int, values: Floats, vectors: Floats) -> _core.Subspace:
        problem, fold = self.problem, self.problem.folds[f]
        p, Y = fold.p, problem.centred(f)
        if f == problem.kept:  # under p, each probe has length 1
            roots = np.sqrt(np.where(p > 0, p, 1) * np.count_nonzero(p))
            probes = self._probes / roots[:, None]
            Y = np.hstack([Y, probes - problem.is_free * (p @ probes)])
        epsilon = np.finfo(np.float32 if self.K.single_precision else float).eps
        # The entries' errors are independent, so as a matrix they shrink with the rows.
        rounding = epsilon * float(np.linalg.norm(p * self._diagonal))
        trace = float(p @ abs(self._landmarks.unexplained))
        return _core.Subspace(
            self._factor, p, Y, fold.held_out, problem.is_free, values, vectors, trace, rounding
        )

    def __getitem__(self, f: int) -> _core.Subspace:
        return self._folds[f]

    def release(self, folds: Sequence[int]) -> None:
        for f in folds:
            self._folds.pop(f, None)
            self._spectra.pop(f, None)

    def spectra(
        self, folds: Sequence[int], longest: float, depth: int
    ) -> list[list[_core.SubspaceSpectrum]]:
        """One for each target and probe. They are kept until their fold or their basis changes."""
        if self._basis != (longest, depth):
            self._basis, self._spectra = (longest, depth), {}
        if stale := [f for f in folds if f not in self._spectra]:
            spaces, pivots = [self._folds[f] for f in stale], self._landmarks.pivots
            found = _core.subspace_spectra(spaces, pivots, longest, depth)
            self._spectra |= dict(zip(stale, found, strict=True))
        return [self._spectra[f] for f in folds]

    def new_parts(self, directions: dict[int, list[_core.Directions]]) -> list[Floats]:
        folds = [self._folds[f] for f in directions]
        return _core.new_parts(folds, [_core.Directions(own) for own in directions.values()])

    @property
    def has_room(self) -> bool:
        """For one more product's corrections, which also make each later one dearer."""
        counts = [fold.corrections for fold in self._folds.values()]
        size = 16.0 * len(self.problem.Y) * (sum(counts) + constants.PRODUCT_COPIES * self.columns)
        return size < self._memory and max(counts) < constants.MOST_CORRECTIONS

    def correct(self, folds: Sequence[int], parts: list[Floats], most: Sequence[int]) -> bool:
        """One product, unless all of the parts are rounding."""
        if not _core.correct(self._products, [self._folds[f] for f in folds], parts, most):
            return False
        self.problem.budget.spend(1)
        self.products += 1
        self.products_on_rank += 1
        for f in folds:
            self._spectra.pop(f, None)
        return True
