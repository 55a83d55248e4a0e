"""cv=LeaveOneOut() for ridge, by its closed form on one eigendecomposition."""

from dataclasses import replace

import numpy as np

from .. import _core
from .._select.judge import Choice
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._select.scores import RowScore
from .._typing import Floats, Indices
from . import systems
from .dense import DenseSolver
from .spectral import MOST_PREDICTIONS, Evaluated, every_row
from .systems import DENSE_SQUARES


class LeaveOneOutSolver(DenseSolver):
    """The problem's one judged fold holds out every row, and stands for a fold for each."""

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        return problem.leaves_one_out

    def decompose(self) -> list[_core.Spectrum]:
        problem, self.folds = self.problem, self.problem.folds
        systems.require_memory(problem, DENSE_SQUARES, "cv=LeaveOneOut()", "use cv=5")
        self._kept = systems.eigensystem(problem, systems.dense_rows(problem), problem.kept)
        spectrum, rows = _core.DenseSpectrum(*self._kept), self.folds[0].held_out
        p, Y = self.folds[-1].p[rows], problem.centred(problem.kept)[rows]
        U = np.asfortranarray(self._kept.to_coefficients[rows] / np.sqrt(p)[:, None])
        intercept = bool(problem.fit_intercept), problem.is_free
        self._left_out = _core.LeaveOneOut(spectrum, U, p, Y, *intercept)
        return [spectrum, spectrum]

    def squared_errors(self, f: int, gains: Floats) -> Floats:
        return self._left_out.squared_errors(gains)

    def expand(self, f: int, evaluated: Evaluated, picks: Indices, to: str) -> Floats:
        if to != "held_out":
            return super().expand(f, evaluated, picks, to)
        wide = self._left_out.predictions(evaluated[0][1].gains, picks)
        wide += np.tile(self.problem.intercepts[-1], len(picks))
        return wide.T.reshape(*picks.shape, -1).transpose(0, 2, 1)

    def result(self, choice: Choice) -> Result:
        """Each row's own error is reported as a fold's, if the score has one and it is not huge."""
        result, problem, fold = super().result(choice), self.problem, self.folds[0]
        path, score = result.choice.path, problem.score
        if len(path) * problem.Y.size > MOST_PREDICTIONS or not isinstance(score, RowScore):
            return result
        evaluated = self.evaluate(0, path)
        predictions = self.expand(0, evaluated, every_row(len(path), problem.k), "held_out")
        path = replace(path, fold_errors=score.of_rows(problem, fold, predictions))
        return replace(result, choice=replace(result.choice, path=path))
