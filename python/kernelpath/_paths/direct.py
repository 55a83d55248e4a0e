"""A method's candidates from K itself, in O(n) memory: the recursion, or CG for ridge."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._methods import Method
from .._typing import Floats
from .problem import Problem

# Products between reports to the progress bar.
_STRIDE = 16


class Stage(NamedTuple):
    """All the fits at one candidate. If the budget ran out first, `reached` is False."""

    value: float
    reached: bool
    coefficients: Floats  # (n, k), of the full fit
    training_error: Floats  # (k,), of the full fit
    held_out: list[Floats]  # each fold's predictions, (rows, k)


class DirectRun:
    """Every fit and target is one column of a shared product."""

    def __init__(self, problem: Problem, *, needs_top: bool) -> None:
        self.problem = problem
        self.tops = self._top_eigenvalues() if needs_top else [1.0] * len(problem.fits)
        self.steps = [problem.step_of(f, top) for f, top in enumerate(self.tops)]
        self._Y = np.tile(problem.Y[: problem.n], len(problem.fits))
        self._P = np.repeat(np.column_stack([fit.p for fit in problem.fits]), problem.k, axis=1)

    def _top_eigenvalues(self) -> list[float]:
        K, budget = self.problem.K, self.problem.budget
        processes = [_core.TopEigenvalue(K, fit.p) for fit in self.problem.fits]
        reserved = min(budget.left, 2e9) // 2
        while budget.left > reserved and _core.advance(K, processes):
            budget.spend(1)
        return [process.upper_bound or 1.0 for process in processes]

    def walk(self, method: Method, values: Floats, tol: float) -> Iterator[Stage]:
        """Yield the candidates in order. `tol` bounds ridge's relative residual."""
        schedule = method.schedule
        stages = self._ridge(values, tol) if schedule is None else self._iterate(schedule, values)
        for stage in stages:
            if self.problem.on_stage is not None:
                self.problem.on_stage(method, stage.value, stage.coefficients)
            yield stage
            if not stage.reached:
                return

    def _iterate(self, schedule: _core.Schedule, iterations: Floats) -> Iterator[Stage]:
        problem = self.problem
        recursion = _core.Recursion(
            problem.K,
            schedule,
            problem.loss.native(problem.scale),
            self._Y,
            self._P,
            problem.intercepts.ravel(),
            np.repeat(self.steps, problem.k),
        )
        for wanted in iterations:
            while count := int(min(wanted - recursion.iteration, problem.budget.left, _STRIDE)):
                recursion.advance(count)
                problem.budget.spend(count)
            yield self._stage(
                recursion.iteration,
                recursion.iteration == wanted,
                recursion.coefficients(),
                recursion.predictions(),
                recursion.training_loss(),
            )

    def _ridge(self, alphas: Floats, tol: float) -> Iterator[Stage]:
        problem = self.problem
        intercepts = problem.intercepts.ravel()
        totals = np.repeat([fit.total_weight for fit in problem.fits], problem.k)
        tolerances = tol * np.tile(problem.spread, len(problem.fits))
        for alpha in alphas:
            # Rounding can stall CG, so even an unlimited budget ends somewhere.
            most = int(min(problem.budget.left, 1000 + 100 * problem.n))
            solution = _core.solve_ridge(
                problem.K, self._Y - intercepts, self._P, alpha / totals, tolerances, most
            )
            problem.budget.spend(solution.products)
            predictions = solution.fitted + intercepts
            errors = (self._P * (self._Y - predictions[: problem.n]) ** 2).sum(axis=0)
            reached = bool((solution.residuals <= tolerances).all())
            yield self._stage(alpha, reached, solution.coefficients, predictions, errors)

    def _stage(
        self, value: float, reached: bool, C: Floats, predictions: Floats, errors: Floats
    ) -> Stage:
        k, fits = self.problem.k, self.problem.fits
        held_out = [predictions[fits[f].held_out, f * k : (f + 1) * k] for f in self.problem.folds]
        return Stage(value, reached, C[:, -k:].copy(), errors[-k:], held_out)
