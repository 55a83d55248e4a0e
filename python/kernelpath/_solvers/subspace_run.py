"""The landmarks that all the folds share, and each fold's corrections. See subspace.hpp."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .. import _core, _system
from .._matrices import ExactMatrix
from .._select.groups import groupings
from .._select.loop import GaveUp
from .._select.problem import Problem
from .._typing import Floats
from .landmark_costs import LandmarkCosts
from .spectral import CHEAP_STEPS

# A row is no landmark once all but this share of K_ii is explained, by whether K is float32. Its
# column of the factor is then still a hundred times its rounding.
EXPLAINED = {True: 1e-5, False: 1e-12}
# Lanczos takes over where a fold has this many corrections, whose own work outweighs the products.
MOST_CORRECTIONS = 600
# The vectors of n that a product takes for each column.
PRODUCT_VECTORS = 8


def grow_or_give_up(landmarks: _core.Landmarks, count: int, generator: np.random.Generator) -> None:
    try:
        landmarks.grow(count, generator.random)
    except ValueError as error:  # Lanczos can tell an indefinite K from a rounded one
        raise GaveUp("the kernel matrix is indefinite or coarsely rounded") from error
    if not len(landmarks.pivots):
        raise GaveUp("no row can be a landmark, as in a kernel matrix of zeros")


class SubspaceRun:
    """`K` is the problem's matrix, or stands for a sketch. The kept fold's targets are followed by
    `probes` columns of random signs. `folds` holds those that are still corrected.
    """

    def __init__(self, problem: Problem, probes: int) -> None:
        K = problem.K
        assert isinstance(K, ExactMatrix)
        self.problem, self.K = problem, K
        self.costs = LandmarkCosts(problem, K.single_precision, probes)
        self._generator = np.random.default_rng(problem.seed)
        self._probes = self._generator.choice([-1.0, 1.0], (problem.n, probes))
        self._products = K.for_few_products().operator(self.costs.columns)
        self._memory = _system.available_memory() * _system.MEMORY_SHARE
        self._most = self.costs.most_landmarks(K.factor_memory(), self._memory)

        submatrices, self._diagonal = K.kernel.submatrices(K.X, K.X_val), K.diagonal()
        self.entry_rounding = K.epsilon * float(problem.folds[-1].p @ abs(self._diagonal))
        self._factor, floor = K.factor(submatrices), EXPLAINED[K.single_precision]
        shares = problem.folds[-1].p
        self._landmarks = _core.Landmarks(submatrices, self._factor, self._diagonal, shares, floor)
        self.folds: dict[int, _core.Subspace] = {}
        self._spectra: dict[int, tuple[float, list[_core.SubspaceSpectrum]]] = {}
        self._tops: dict[int, _core.Top] = {}  # of the folds that were released
        self._basis = 0.0, 0
        self.rank = self.products = self.products_on_rank = 0
        self.trace = 0.0  # the mean of the diagonal that the landmarks leave
        self.decay = 0.0  # the power of the rank at which that has been falling
        self.large_values = 0  # how many of the landmarks' eigenvalues count for a cheap path
        self.grow(max(self.costs.first_landmarks(), problem.lessons.landmarks))

    @property
    def can_grow(self) -> bool:
        return self.rank < self._most

    def grow(self, rank: int) -> None:
        rank = min(rank, self._most)
        grow_or_give_up(self._landmarks, rank, self._generator)
        if self._factor.rank < rank:  # they explain every row
            self._most = self._factor.rank
        if self._factor.rank == self.rank:
            return
        self.rank, self.products_on_rank = self._factor.rank, 0
        earlier, folds = self.folds, list(self.folds or range(len(self.problem.folds)))
        self.folds, self._spectra = {}, {}
        weighted = [self.problem.folds[f].p[:, None] * self._targets(f) for f in folds]
        ends = np.cumsum([columns.shape[1] for columns in weighted])[:-1]
        sums = np.split(self._factor.transposed_times(np.hstack(weighted)), ends, axis=1)
        for f, own, reduced in zip(folds, sums, list(self._reduced(folds, sums)), strict=True):
            self.folds[f] = self._subspace(f, reduced, own)
            if f in earlier:
                self.folds[f].inherit(earlier.pop(f))
        level = self.top(self.problem.kept).value / CHEAP_STEPS
        self.large_values = int(reduced.counts_above(np.array([level]))[0]) if level > 0 else 0

    def _reduced(self, folds: list[int], sums: list[Floats]) -> Iterator[_core.Reduction]:
        """F's moments on each fold's training rows. A group of rows is summed once."""
        problem, weights = self.problem, self.problem.folds[-1].p
        trained = [
            replace(fold, held_out=fold.held_out[:0], counts=fold.training_counts)
            for fold in (problem.folds[f] for f in folds)
        ]
        totals = np.array([fold.total_weight for fold in trained]) / problem.folds[-1].total_weight
        means, first = problem.is_free * np.column_stack([own[:, -1] for own in sums]), 0
        for grouping in groupings(trained, problem.n):
            used = np.flatnonzero(grouping.training.any(axis=0))
            members = (np.flatnonzero((grouping.labels == g) & (weights > 0)) for g in used)
            parts = [self._factor.moments(rows, weights[rows]) for rows in members]
            if not all(np.isfinite(part.trace()) for part in parts):
                raise ValueError("the kernel's values are too large to square: scale X down")
            later = sum(part.diagonal()[self.rank // 2 :].sum() for part in parts)
            self.trace = max(float(weights @ abs(self._landmarks.unexplained)), self.entry_rounding)
            self.decay = float(np.log2(1 + later / self.trace))
            own = slice(first, first := first + len(grouping.training))
            shares = grouping.training[:, used] / totals[own, None]
            yield from self.K.reduced(parts, shares, means[:, own])

    def _targets(self, f: int) -> Floats:
        """A fold's targets, its probes, and a column of ones."""
        problem, p = self.problem, self.problem.folds[f].p
        probes = self._probes[:, : None if f == problem.kept else 0]
        probes = probes / np.sqrt(np.where(p > 0, p, 1) * np.count_nonzero(p))[:, None]  # length 1
        probes -= problem.is_free * (p @ probes)
        return np.hstack([problem.centred(f), probes, np.ones((problem.n, 1))])

    def rounding(self, f: int) -> float:
        """Of a fold's operator. Entries' errors are independent, so it shrinks with the rows."""
        return self.K.epsilon * float(np.hypot.reduce(self.problem.folds[f].p * self._diagonal))

    def _subspace(self, f: int, reduced: _core.Reduction, sums: Floats) -> _core.Subspace:
        fold = self.problem.folds[f]
        rows = fold.p, self._targets(f)[:, :-1], fold.held_out, self.problem.is_free
        trace = float(fold.p @ abs(self._landmarks.unexplained))
        return _core.Subspace(self._factor, *rows, reduced, sums, trace, self.rounding(f))

    def release(self, folds: Sequence[int]) -> None:
        """Free these folds' memory, and leave them out from now on."""
        for f in folds:
            self._tops[f] = self.folds.pop(f).top()
            self._spectra.pop(f, None)

    def top(self, f: int) -> _core.Top:
        return self._tops[f] if f in self._tops else self.folds[f].top()

    def spectra(
        self, folds: Sequence[int], shortest: float, longest: float, depth: int
    ) -> list[list[_core.SubspaceSpectrum]]:
        """One for each target and probe. They are kept while their fold and their basis serve."""
        if self._basis != (longest, depth):
            self._basis, self._spectra = (longest, depth), {}
        if stale := [f for f in folds if f not in self._spectra or self._spectra[f][0] > shortest]:
            spaces, pivots = [self.folds[f] for f in stale], self._landmarks.pivots
            found = _core.subspace_spectra(spaces, pivots, shortest, longest, depth)
            self._spectra |= {f: (shortest, own) for f, own in zip(stale, found, strict=True)}
        return [self._spectra[f][1] for f in folds]

    def new_parts(self, directions: dict[int, list[_core.Directions]]) -> dict[int, Floats]:
        joined = [_core.Directions(own) for own in directions.values()]
        parts = _core.new_parts([self.folds[f] for f in directions], joined)
        return dict(zip(directions, parts, strict=True))

    def correct(self, parts: dict[int, Floats]) -> None:
        """One product. Where that cannot help, or would not fit, another solver has to."""
        counts = [fold.corrections for fold in self.folds.values()]
        vectors = 2 * sum(counts) + PRODUCT_VECTORS * self.costs.columns
        if 8.0 * len(self.problem.Y) * vectors > self._memory:
            raise GaveUp("its corrections would take over half of the free memory")
        if max(counts) > MOST_CORRECTIONS:
            raise GaveUp(f"a fold needed over {MOST_CORRECTIONS} corrections")
        if not _core.correct(self._products, [self.folds[f] for f in parts], list(parts.values())):
            raise GaveUp("rounding stalled its corrections")
        self.problem.budget.spend(1)
        self.products += 1
        self.products_on_rank += 1
        for f in parts:
            self._spectra.pop(f, None)
