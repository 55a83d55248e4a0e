"""What the solvers that end in a spectrum share: from each fold's spectrum to a path and models."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from .. import _core
from .._methods import Method
from .._select import constants
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Fold, Problem
from .._select.result import Result
from .._select.scores import held_out_errors
from .._typing import Floats, Indices

Evaluated = list[tuple[_core.Spectrum, _core.PathSummary]]


class SpectralSolver(ABC):
    """`grid` has all the rule's candidates, and `fill` writes some rows' errors into it."""

    problem: Problem
    folds: list[Fold]  # with the held-out rows that the spectra predict
    grid: Path

    @abstractmethod
    def spectra(self, f: int) -> list[_core.Spectrum]:
        """A fold's spectrum for each batch of the targets."""

    @abstractmethod
    def top(self, f: int) -> float:
        """A bound on the fold's top eigenvalue, and 1 for a zero matrix."""

    def step(self, f: int) -> float:
        return self.problem.step_of(f, self.top(f))

    def longest_time(self, folds: list[int]) -> float:
        """Past this, a candidate would amplify the error in K."""
        rounding = max(
            (spectrum.rounding for f in folds for spectrum in self.spectra(f)), default=0
        )
        precision = constants.LONGEST_STEPS[self.problem.K.single_precision] / self.top(-1)
        return min(precision, constants.MOST_ROUNDING_TIMES_TIME / rounding if rounding else np.inf)

    def evaluate(self, f: int, method: Method, values: Floats) -> Evaluated:
        if method.schedule is None:
            kind, values = _core.Filter(), self.problem.folds[f].total_weight / values
        else:
            kind = _core.Filter(method.schedule, self.step(f))
        return [(own, _core.evaluate(own, kind, values)) for own in self.spectra(f)]

    def fill(self, rows: Indices, measured: list[int]) -> None:
        """The training and solver errors are those of the `measured` folds."""
        grid, judged = self.grid, self.problem.judged
        for method, own in grid[rows].curves.items():
            own, summaries, squares = rows[own], [], []
            for f in sorted({*measured, *judged}):
                evaluated = self.evaluate(f, method, grid.value[own])
                if f in measured:
                    summaries.append(evaluated)
                if f in judged:
                    squared, grid.fold_errors[own, judged.index(f)] = self.errors(f, evaluated)
                    squares.append(squared)
            grid.solver_error[own] = np.max([joined(s, "solver_error") for s in summaries], axis=0)
            training = np.mean([joined(s, "training_error") for s in summaries], axis=0)
            # The intercept adds at most 1, and nothing once the kernel fits constants itself.
            grid.degrees_of_freedom[own] = summaries[0][0][1].degrees_of_freedom
            grid.training_error[own] = training
            grid.squared_error[own] = np.mean(squares, axis=0) if squares else training

    def errors(self, f: int, evaluated: Evaluated) -> tuple[Floats, Floats]:
        """The squared error and the score of each candidate, on a fold's held-out rows."""
        fold, picks = self.folds[f], every_candidate(evaluated, self.problem.k)
        parts = -(-picks.size * len(fold.held_out) // constants.MOST_PREDICTIONS)
        errors = [
            held_out_errors(self.problem, fold, self.expand(f, evaluated, some, held_out=True))
            for some in np.array_split(picks, min(parts, len(picks)))
        ]
        return np.vstack([pair[0] for pair in errors]), np.vstack([pair[1] for pair in errors])

    def expand(self, f: int, evaluated: Evaluated, picks: Indices, *, held_out: bool) -> Floats:
        """Coefficients or held-out predictions as (models, rows, k), at picks of (models, k)."""
        parts, first = [], 0
        for spectrum, summary in evaluated:
            own = picks[:, first : (first := first + spectrum.target_count)]
            X = spectrum.coordinates(summary.gains, own)
            wide = spectrum.held_out(X) if held_out else spectrum.coefficients(X)
            parts.append(wide.T.reshape(*own.shape, len(wide)))
        stacked = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        if held_out:
            stacked += self.problem.intercepts[f][:, None]
        return stacked.transpose(0, 2, 1)

    def models(self, f: int, path: Path, rows: Indices, *, held_out: bool = False) -> Floats:
        """The same, with entry (m, j) of `rows` naming the path's row of model m and target j."""
        result = np.zeros(1)
        for method, own in path.curves.items():
            if len(own := np.intersect1d(own, rows)):
                picks = np.minimum(np.searchsorted(own, rows), len(own) - 1)
                taken = own[picks] == rows
                some = taken.any(axis=1)
                evaluated = self.evaluate(f, method, path.value[own])
                found = self.expand(f, evaluated, picks[some], held_out=held_out)
                if result.ndim == 1:
                    result = np.zeros((len(rows), *found.shape[1:]))
                result[some] += found * taken[some, None]
        return result

    def held_out(self, choice: Choice) -> list[tuple[Fold, Floats]]:
        return [
            (self.folds[f], self.models(f, choice.path, choice.rows[-1:], held_out=True)[0])
            for f in self.problem.judged
        ]

    def with_spectrum(self, path: Path) -> Path:
        spectrum = self.spectra(self.problem.kept)[0]
        return replace(path, spectrum=(spectrum.values, spectrum.density))

    def result(self, choice: Choice) -> Result:
        choice = choice.trimmed()
        coefficients = self.models(self.problem.kept, choice.path, choice.rows)
        return Result(choice, coefficients, self.problem.intercepts[-1], self.held_out(choice))


def joined(evaluated: Evaluated, errors: str) -> Floats:
    """One kind of error for all the targets, from their batches."""
    return np.hstack([getattr(summary, errors) for _, summary in evaluated])


def every_candidate(evaluated: Evaluated, k: int) -> Indices:
    return np.arange(evaluated[0][1].gains.shape[1])[:, None].repeat(k, axis=1)
