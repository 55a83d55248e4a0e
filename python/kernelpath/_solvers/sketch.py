"""Least squares on a sketch: one pass sums each fold's moments, whose spectrum is known whole."""

import numpy as np
from scipy.linalg import eigh, lapack

from .. import _core
from .._select import constants
from .._select.accuracy import Accuracy
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._select.scores import MeanSquaredError
from .._sketches.matrix import SketchedMatrix
from .._sketches.reduction import fold_sums, sampled_folds
from .._typing import Floats
from .spectral import Evaluated, SpectralSolver, every_candidate


class SketchSolver(SpectralSolver):
    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        return 0 if problem.K.is_sketched and problem.is_least_squares else np.inf

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        assert isinstance(problem.K, SketchedMatrix)
        self.problem, self._K, self.folds = problem, problem.K, sampled_folds(problem)
        # Nothing is approximate here, so this only says what error is too small to improve.
        self.accuracy = Accuracy(constants.TIGHT_TOLERANCE[False])
        self._spectra = [
            self._spectrum(f, *sums) for f, sums in enumerate(fold_sums(problem, self._K))
        ]
        problem.budget.spend(1)

        longest = self.longest_time(list(range(len(self.folds))))
        self.grid = rule.candidates(problem, self.step(-1), self.top(-1), longest)
        self.grid.kept_error[:] = 0
        self._horizon = -np.inf
        first = max(constants.FIRST_LOOK_STEPS / self.top(-1), self.grid.time.min())
        self._look(first if rule.searches else np.inf)

    def _spectrum(self, f: int, sums: Floats, held_out: Floats | None) -> _core.MomentSpectrum:
        features, problem = self._K.features, self.problem
        training, L = _core.Moments(sums, features.size), features.deferred
        C = training.square()
        if L is not None:  # C becomes L^-1 C L^-T
            C = lapack.dsygst(C, L, lower=1, overwrite_a=1)[0]
        driver = "evd" if len(C) > 1 else "ev"  # SciPy 1.11's evd refuses a 1 x 1 matrix
        values, vectors = eigh(C, driver=driver, overwrite_a=True, check_finite=False)
        moments = predict = None
        if held_out is not None:
            rows = self.folds[f].held_out
            X = self._K.X[rows] if f < problem.kept else self._K.X_val[rows - problem.n]
            moments = _core.Moments(held_out, features.size)
            predict = _core.PythonOperator(
                len(rows), len(C), False, lambda w: features.evaluate(X, features.coefficients(w))
            )
        L = np.empty((0, 0), order="F") if L is None else L
        offset = problem.intercepts[f] - problem.intercepts[-1]
        return _core.MomentSpectrum(values, vectors, L, training, offset, moments, predict)

    def spectra(self, f: int) -> list[_core.Spectrum]:
        return [self._spectra[f]]

    def top(self, f: int) -> float:
        # With the core's margin, a step means the same as on the other solvers.
        return (1 + _core.top_margin) * float(self._spectra[f].values[-1]) or 1.0

    def errors(self, f: int, evaluated: Evaluated) -> tuple[Floats, Floats]:
        """The squared error is known on every held-out row, and other scores on the sample."""
        spectrum, picks = self._spectra[f], every_candidate(evaluated, self.problem.k)
        X = spectrum.coordinates(evaluated[0][1].gains, picks)
        squared = spectrum.held_out_error(X).reshape(picks.shape)
        same = type(self.problem.score) is MeanSquaredError
        return squared, squared if same else super().errors(f, evaluated)[1]

    def _look(self, horizon: float) -> None:
        time = self.grid.time
        self.fill(np.flatnonzero((time > self._horizon) & (time <= horizon)), [self.problem.kept])
        self._horizon = horizon

    def path(self) -> Path:
        return self.with_spectrum(self.grid[self.grid.time <= self._horizon])

    def refine(self, choice: Choice) -> bool:
        if more := len(choice.path) < len(self.grid):
            self._look(self._horizon * constants.FURTHER_LOOK)
        return more

    def result(self, choice: Choice) -> Result:
        choice, k = choice.trimmed(), self.problem.k
        every = np.arange(len(choice.path))[:, None].repeat(k, axis=1)
        weights = self.models(self.problem.kept, choice.path, every).transpose(1, 0, 2)
        flat = self._K.features.coefficients(weights.reshape(len(weights), -1))
        stages = np.ascontiguousarray(flat.reshape(weights.shape).transpose(1, 0, 2))
        coefficients = stages[choice.rows, :, np.arange(k)].transpose(0, 2, 1)
        intercept = self.problem.intercepts[-1]
        return Result(choice, coefficients, intercept, self.held_out(choice), stages)
