"""Solvers that know each fold's spectrum whole, and so look at the whole path."""

from abc import abstractmethod

import numpy as np

from .. import _core
from .._select.accuracy import Accuracy
from .._select.judge import SHOWN_SPAN, Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.rules.rule import GRID_LOSS, Rule
from .._select.scores import MeanSquaredError
from .._typing import Floats, Indices
from .spectral import Evaluated, SpectralSolver

# The steps of GD to which accelerated methods are first replayed, by whether they are alone. Among
# others, GD and ridge show whether there is more to find.
FIRST_LOOK_STEPS = {False: 1e5, True: 1e8}
# The whole grid is evaluated if a candidate's predictions take fewer multiply-adds than this, which
# is 0.1 s for all of them. Scoring a prediction takes as long as SCORE_COST of them.
FINE_WORK, SCORE_COST = 1e7, 150
# Otherwise the first rows are this many apart: a span of 4, in which no curve turns twice. Past
# this many times the reciprocal of the least eigenvalue, models differ by under 1%, and rows are
# fewer.
COARSE_STRIDE, CONVERGED, CONVERGED_STRIDE = 4, 100, 16


class WholeSolver(SpectralSolver):
    """Where the candidates' predictions are costly, it searches the grid coarse to fine."""

    accuracy = Accuracy(0.0, patience=None)

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, self._rule = problem, rule
        self._spectra = self.decompose()
        problem.budget.spend(1)

        # Past this time every component is fitted, so all later candidates are one model.
        least = min(float(spectrum.values.min(initial=np.inf)) for spectrum in self._spectra)
        longest = self.longest_time(list(range(len(self._spectra))))
        self._converged = CONVERGED / least if least > 0 else np.inf
        given_ridge = not rule.searches and rule.is_all_ridge
        if given_ridge and self.has_full_rank() and least * longest > 1:  # then alpha may be 0
            longest = np.inf
        self.grid = rule.candidates(problem, self.step(-1), self.top(-1), longest)

        size = max(len(spectrum.values) for spectrum in self._spectra)
        predictions = sum(len(self.folds[f].held_out) for f in problem.judged) * problem.k
        costly = predictions * (size + SCORE_COST) > FINE_WORK
        self._is_coarse = rule.validates and costly
        self._is_squared = type(problem.score) is MeanSquaredError
        self._known = np.zeros(len(self.grid), bool)
        self._fill(self._wanted(None) if rule.searches else np.arange(len(self.grid)))

    @abstractmethod
    def decompose(self) -> list[_core.Spectrum]:
        """Set `folds`, and return the spectrum of each."""

    def has_full_rank(self) -> bool:
        """Whether the spectra lack no direction that rounding may have hidden."""
        return False

    def spectra(self, f: int) -> list[_core.Spectrum]:
        return [self._spectra[f]]

    def top(self, f: int) -> float:
        # With the core's margin, a step means the same as on the other solvers.
        largest = float(self._spectra[f].values.max(initial=0))
        return self.problem.resolved_top((1 + _core.top_margin) * largest)

    @abstractmethod
    def squared_errors(self, f: int, gains: Floats) -> Floats:
        """On a fold's held-out rows, for each candidate and target, without the predictions."""

    def errors(self, f: int, evaluated: Evaluated) -> list[Floats]:
        squared = self.squared_errors(f, evaluated[0][1].gains)
        return [
            squared,
            0 * squared,
            squared if self._is_squared else super().errors(f, evaluated)[-1],
        ]

    def path(self) -> Path:
        return self.with_spectrum(self.grid[self._known])

    def refine(self, choice: Choice) -> bool:
        return self._fill(self._wanted(choice))

    def _fill(self, rows: Indices) -> bool:
        rows = np.unique(rows[~self._known[rows]])
        for own in self.grid[rows].curves.values():  # all at once would take more memory
            self.fill(rows[own], [self.problem.kept])
        self._known[rows] = True
        return len(rows) > 0

    def _wanted(self, choice: Choice | None) -> Indices:
        grid, wanted = self.grid, []
        # A late iterate of an accelerated method is costly, so it must be near the choice.
        alone = len(grid.methods) == 1
        reach = FIRST_LOOK_STEPS[alone] / grid.top
        if choice is not None and choice.criterion is not None:
            reach = max(reach, SHOWN_SPAN * choice.path.time[choice.best].max())
        for method, rows in grid.curves.items():
            if method.is_stepped:
                rows = rows[: max(int(np.searchsorted(grid.time[rows], reach)), 1)]
            # The core finds the squared errors of all ridge's rows from a dozen of them.
            if self._is_coarse and not (method.is_ridge and self._is_squared):
                near = np.empty(0, np.intp) if choice is None else self._between(choice, rows)
                rows = np.concatenate([self._coarse(rows), near])
            wanted.append(rows)
        return np.concatenate(wanted)

    def _coarse(self, rows: Indices) -> Indices:
        """Of one method's rows."""
        places, converged = np.arange(len(rows)), self.grid.time[rows] > self._converged
        strides = np.where(converged, CONVERGED_STRIDE, COARSE_STRIDE)
        is_last = rows == self.grid.curves[self.grid.methods[self.grid.curve[rows[0]]]][-1]
        return np.asarray(rows[(places % strides == 0) | is_last])

    def _between(self, choice: Choice, rows: Indices) -> Indices:
        """The rows halfway from a method's lowest ones to their neighbours, where one may win."""
        assert choice.criterion is not None
        known = np.flatnonzero(self._known)
        own = np.isin(known, rows)
        errors, known = choice.criterion[own], known[own]
        scores, lowest, best = np.arange(errors.shape[1]), errors.argmin(axis=0), errors.min(axis=0)
        sides = np.clip(lowest + np.array([[-1], [1]]), 0, len(known) - 1)
        # A convex curve dips below its lowest point by less than it rises to the higher neighbour.
        rise = errors[sides, scores].max(axis=0) - best
        leader = choice.criterion.min(axis=0)
        hopeful = best - rise / 2 < leader - GRID_LOSS / 2 * abs(leader)
        return np.asarray((known[sides] + known[lowest])[:, hopeful].ravel() // 2)
