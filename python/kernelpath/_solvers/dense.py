"""solver="dense": an eigendecomposition for each fold. Every target then costs only products."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._blas import one_blas_thread
from .._matrices import ExactMatrix
from .._select.path import Path
from .._select.problem import Problem
from .._select.rules.rule import Rule
from .._typing import Floats, Indices
from . import costs, systems
from .systems import COPIED_SIZE, DENSE_SQUARES
from .whole import WholeSolver

# Between these many rows, each fold takes a thread of its own. Up to the second, BLAS's threads
# gain little, and would spin on the core's.
ABREAST_ROWS, ONE_THREAD_ROWS = 200, COPIED_SIZE
# The steps of GD up to which coefficients in the null space of K leave 8 digits in the predictions.
UNFITTED_STEPS = 1e8


class DenseSolver(WholeSolver):
    name = "dense"

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        is_exact = isinstance(problem.K, ExactMatrix)
        return is_exact and problem.is_least_squares and not problem.leaves_one_out

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None, single: bool) -> float:
        return costs.dense(problem, rule)

    def decompose(self) -> list[_core.Spectrum]:
        problem, self.folds = self.problem, self.problem.folds
        systems.require_memory(problem, DENSE_SQUARES, 'solver="dense"', 'use "auto"')
        of_fold = partial(systems.eigensystem, problem, systems.dense_rows(problem))
        with ExitStack() as held:
            each: Any = map
            if problem.n <= ONE_THREAD_ROWS:
                held.enter_context(one_blas_thread())
            if ABREAST_ROWS < problem.n <= ONE_THREAD_ROWS:
                each = held.enter_context(ThreadPoolExecutor(_core.max_threads())).map
            self._kept, *others = each(of_fold, range(problem.kept, -1, -1))
        return [_core.DenseSpectrum(*own) for own in (*others[::-1], self._kept)]

    def has_full_rank(self) -> bool:
        K = self.problem.K
        if not isinstance(K, ExactMatrix) or not systems.by_features(self.problem):
            return True
        return all(len(spectrum.values) == K.X.shape[1] for spectrum in self._spectra)

    def squared_errors(self, f: int, gains: Floats) -> Floats:
        spectrum, fold, problem = self._spectra[f], self.folds[f], self.problem
        assert isinstance(spectrum, _core.DenseSpectrum)
        Y, weights = problem.Y[fold.held_out] - problem.intercepts[f], fold.held_out_weights
        return spectrum.squared_errors(gains, Y, weights / weights.sum())

    def models(self, f: int, path: Path, rows: Indices, to: str) -> Floats:
        models, problem = super().models(f, path, rows, to), self.problem
        if to != "coefficients" or not systems.by_features(problem):
            return models
        # What the features cannot fit has the eigenvalue 0, and so the gain g(0), the effective
        # time. It moves no prediction, so it is left out where its rounding would.
        fitted = self._kept.to_coefficients @ self._kept.targets
        unfitted = problem.folds[f].p[:, None] * problem.centred(f) - fitted
        safe = path.time[rows] < UNFITTED_STEPS / path.top
        return np.asarray(models + np.where(safe, path.time[rows], 0)[:, None] * unfitted)
