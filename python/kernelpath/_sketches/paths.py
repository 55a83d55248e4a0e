"""The model that a rule picks, or that the user names, from a Reduction alone."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core
from .._losses import SquaredLoss
from .._paths.given import Plan, Request
from .._paths.outcome import Outcome, Table
from .._paths.problem import Budget, Fit, Problem
from .._paths.scores import MeanSquaredError, Score
from .._paths.search import Search
from .._typing import Floats
from .reduction import Reduction
from .spectrum import Spectrum

# A search first looks this many steps of GD ahead, and then this many times further at each look.
_FIRST_LOOK, _FURTHER = 1e6, 100

# Predictions that are scored together.
_MOST_PREDICTIONS = 2**22


class SketchedPath(NamedTuple):
    outcome: Outcome  # its coefficients are those of the features' basis
    stages: Floats  # the same at every row of its table: (rows, m, k)


class ReducedProblem(Problem):
    """What the rules and scores see of a Reduction.

    K is the kept fit's m x m matrix in its eigenbasis, a fit's training rows are one total weight,
    and the targets are those of the sampled held-out rows.
    """

    def __init__(
        self, reduction: Reduction, *, step: str | float, fit_intercept: bool, budget: Budget
    ) -> None:
        self.reduction, self.step, self.budget = reduction, step, budget
        self.fit_intercept, self.loss = fit_intercept, SquaredLoss()
        features, units = reduction.features, reduction.units
        self.spectra = [
            Spectrum(features, units, *sums, fit_intercept=fit_intercept) for sums in reduction.sums
        ]
        self.scale, self.n, self.k = units.scale, features.size, len(units.scale)
        self.intercepts = np.array([spectrum.intercept for spectrum in self.spectra])
        self.samples, self.spread = reduction.samples, np.sqrt(self.spectra[-1].variance)
        self.diagonal = lambda: np.array([reduction.largest_squared_norm()])
        values = self.spectra[-1].values
        self.K = _core.PythonOperator(self.n, self.n, False, lambda V: values[:, None] * V)

        sampled = np.unique(np.concatenate([[], *(own.rows for own in reduction.held_out)]))
        self.targets = np.empty((len(sampled), self.k))
        self.fits = [Fit(np.array([spectrum.total_weight])) for spectrum in self.spectra]
        for f, (data, rows) in enumerate(reduction.held_out):
            places = np.searchsorted(sampled, rows)
            self.targets[places] = data.targets
            self.fits[f] = Fit(self.fits[f].weights, places, data.weights)
        self.Y = self.targets / self.scale

    def release(self) -> None:
        """Free all that is m x m."""
        del self.spectra, self.reduction, self.diagonal

    @cached_property
    def steps(self) -> list[float]:
        return [self.step_of(f, spectrum.top) for f, spectrum in enumerate(self.spectra)]

    def longest_time(self, top: float) -> float:
        # Past the reciprocal of the sums' own rounding, a candidate would amplify it.
        rounding = max(spectrum.rounding for spectrum in self.spectra)
        longest = super().longest_time(top)
        return 0.25 / rounding if rounding * longest > 0.25 else longest

    def filters(self, f: int, table: Table) -> Floats:
        """A fit's filter at each eigenvalue and row of the table."""
        g = np.empty((self.n, len(table)))
        for method, rows in table.by_method():
            g[:, rows] = self.spectra[f].filter(method, table.value[rows], self.steps[f])
        return g

    def coefficients(self, weights: Floats) -> Floats:
        """The basis' coefficients as (candidates, m, k), from weights as (m, candidates, k)."""
        flat = self.reduction.features.coefficients(weights.reshape(self.n, -1))
        return np.ascontiguousarray(flat.reshape(weights.shape).transpose(1, 0, 2))

    def predictions(self, f: int, weights: Floats) -> Floats:
        """On a fit's sampled held-out rows, as (candidates, rows, k)."""
        features, X = self.reduction.features, self.reduction.held_out[f].data.X
        flat = features.evaluate(X, features.coefficients(weights.reshape(self.n, -1)))
        return np.asarray(
            flat.reshape(len(flat), -1, self.k).transpose(1, 0, 2) + self.intercepts[f]
        )

    def fill(self, table: Table, score: Score) -> Floats:
        """Write the table's errors. Returns the held-out squared error, or else the training."""
        full, g = self.spectra[-1], self.filters(self.full, table)
        table.training_error[:] = full.training_error(g)
        table.degrees_of_freedom[:] = np.einsum("i,ic->c", full.values, g)
        squares = []
        for f in self.folds:
            weights = self.spectra[f].weights(self.filters(f, table)[:, :, None])
            squares.append(self.spectra[f].held_out_error(weights))
            if type(score) is MeanSquaredError:
                table.fold_errors[:, f] = squares[-1]
                continue
            together = max(_MOST_PREDICTIONS // (len(self.fits[f].held_out) * self.k), 1)
            for first in range(0, len(table), together):
                some = slice(first, first + together)
                predictions = self.predictions(f, weights[:, some])
                table.fold_errors[some, f] = score(self, self.fits[f], predictions)
        return np.asarray(np.mean(squares, axis=0) if squares else table.training_error)

    def finished(self, outcome: Outcome) -> SketchedPath:
        """Add the models to an outcome whose rows are chosen."""
        g = self.filters(self.full, outcome.table)
        stages = self.coefficients(self.spectra[-1].weights(g[:, :, None]))
        outcome.coefficients = stages[outcome.best, :, np.arange(self.k)].T[None]
        rows, places = np.unique(outcome.best, return_inverse=True)
        chosen = (self.filters(f, outcome.table[rows])[:, None, places] for f in self.folds)
        outcome.held_out = [
            self.predictions(f, self.spectra[f].weights(g))[0]
            for f, g in zip(self.folds, chosen, strict=True)
        ]
        return SketchedPath(outcome, stages)


def follow_reduced(problem: ReducedProblem, request: Request, score: Score) -> SketchedPath:
    outcome = Plan(problem, request, score, problem.steps[-1], problem.spectra[-1].top).outcome
    problem.fill(outcome.table, score)
    return problem.finished(outcome)


def choose_reduced(search: Search) -> SketchedPath:
    problem = search.problem
    assert isinstance(problem, ReducedProblem)
    full, step = problem.spectra[-1], problem.steps[-1]
    grid = Table.joined([search.blank_table(method, step, full.top) for method in search.methods])
    squared_error, known = np.zeros_like(grid.training_error), np.zeros(len(grid), bool)
    scores, horizon = search.score.count(problem), max(_FIRST_LOOK / full.top, grid.time.min())
    while True:
        new = np.flatnonzero((grid.time <= horizon) & ~known)
        horizon *= _FURTHER
        if len(new) == 0:
            continue
        part = grid[new]
        squared_error[new], known[new] = problem.fill(part, search.score), True
        for name, column in vars(grid).items():
            column[new] = getattr(part, name)

        table, exact = grid[known], np.ones((np.count_nonzero(known), scores), bool)
        complete = [set(search.methods) if known.all() else set()] * scores
        spectrum = full.values, np.ones(problem.n)
        verdicts = search.decide(
            table, squared_error[known], exact, exact, complete, full.top, spectrum
        )
        if known.all() or all(verdict.reason for verdict in verdicts):
            break
    outcome = Outcome(table, search.chosen_rows(verdicts), [], step, np.empty(0), [])
    return problem.finished(search.conclude(outcome, verdicts, exact, None))
