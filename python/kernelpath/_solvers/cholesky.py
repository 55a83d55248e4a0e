"""solver="dense" for a given alpha: one Cholesky factor for each fold, as in KernelRidge."""

import numpy as np
from scipy.linalg import lapack

from .. import _core
from .._select.accuracy import Accuracy
from .._select.judge import Choice
from .._select.loop import GaveUp
from .._select.path import Path
from .._select.problem import Budget, Problem
from .._select.result import Models, Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .._select.scores import held_out_errors
from .._typing import Floats
from . import costs, systems
from .dense import DenseSolver
from .systems import CHOLESKY_SQUARES
from .top import top_eigenvalues


class CholeskySolver:
    name = "dense"
    accuracy = Accuracy(0.0)

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        is_dense = DenseSolver.supports(problem, rule, tol) and not systems.by_features(problem)
        return is_dense and isinstance(rule, Given) and rule.is_all_ridge

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None, single: bool) -> float:
        assert isinstance(rule, Given)
        return costs.cholesky(problem, len(np.unique(rule.values)))

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        systems.require_memory(problem, CHOLESKY_SQUARES, 'solver="dense"', 'use "auto"')
        self.problem, K = problem, systems.dense_rows(problem)
        operator = _core.dense_gram(K[: problem.n], False)
        # Products with the stored matrix are not counted: a dense fit counts as one.
        (top,) = top_eigenvalues(problem, operator, problem.folds[-1:], Budget())
        self._path = path = rule.candidates(problem, problem.step_of(-1, top), top, np.inf)
        path.kept_error[:] = 0

        self._held_out = []
        for f, fold in enumerate(problem.folds):
            system = systems.KernelSystem(problem, K, f)
            ridges = path.value / fold.total_weight
            Z = [self._solution(system, ridge) for ridge in ridges]
            # The residual of (A + ridge) z = b is ridge z.
            path.training_error[:] = np.square(ridges[:, None, None] * Z).sum(axis=1)
            maps = zip(*(system.maps(z, with_coefficients=True) for z in Z), strict=True)
            means, self._coefficients, held_out = map(np.array, maps)
            self._intercepts = problem.intercepts[f] - means
            if f in problem.judged:
                held_out += problem.intercepts[f]
                path.fold_errors[:, f] = held_out_errors(problem, fold, held_out).score
                self._held_out.append((fold, held_out))
        problem.budget.spend(1)

    def _solution(self, system: systems.KernelSystem, ridge: float) -> Floats:
        problem, top = self.problem, self._path.top
        A = system.matrix(lift=top)
        A[np.diag_indices(len(A))] += ridge
        in_range = ridge >= 1 / problem.longest_time(top)
        norm = 0 if in_range else lapack.dlange("1", A)
        L, failed = lapack.dpotrf(A, lower=1, overwrite_a=1, clean=0)
        if failed or not (in_range or lapack.dpocon(L, norm, uplo="L")[0] > problem.K.epsilon):
            # The spectrum will show how small an alpha can be resolved.
            raise GaveUp("alpha is too small for a Cholesky factor")
        return np.asarray(lapack.dpotrs(L, system.targets, lower=1)[0])

    def path(self) -> Path:
        return self._path

    def refine(self, choice: Choice) -> bool:
        return False

    def result(self, choice: Choice) -> Result:
        def chosen(values: Floats) -> Floats:
            return np.asarray(values[choice.rows, :, np.arange(self.problem.k)].transpose(0, 2, 1))

        models = Models(chosen(self._coefficients), chosen(self._intercepts[:, None])[:, 0])
        stages = Models(self._coefficients, self._intercepts)
        held_out = [(fold, chosen(predictions)[-1]) for fold, predictions in self._held_out]
        return Result(
            self.name, choice, models, held_out, stages if self.problem.K.is_dropped else None
        )
