"""solver="direct": a method's own recursion on K, or CG for ridge, in O(n) memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import _core
from .._losses import Loss, SquaredLoss
from .._methods import Method
from .._select import constants
from .._select.accuracy import Accuracy, tolerance
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .._typing import Floats
from .scout import least_time
from .top import top_eigenvalues
from .walk import Columns, Stage, Walk


def needs_newton(loss: Loss, rule: Rule) -> bool:
    """Ridge with another loss is no linear system. Newton's method serves it, and nothing else."""
    return rule.has_ridge and not isinstance(loss, SquaredLoss)


class RecursionSolver:
    name = "direct"

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        """It has no spectrum, which a search without held-out rows needs."""
        return (rule.validates or not rule.searches) and not needs_newton(problem.loss, rule)

    @staticmethod
    def is_brief(rule: Rule) -> bool:
        if not isinstance(rule, Given) or rule.has_ridge:
            return False
        return bool(rule.values.max() <= constants.FEW_ITERATIONS)

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, folds = problem, problem.folds
        tight = tolerance(problem, rule, tol, problem.K.single_precision)
        self.accuracy = Accuracy(tight, constants.WALK_PATIENCE)
        self._tol = tight or constants.WALKED_RIDGE_TOLERANCE
        if rule.searches:  # it walks the one method that goes furthest in a product
            fastest = next((m for m in rule.methods if m.is_stepped), rule.methods[0])
            rule = replace(rule, methods=[fastest])
            if not problem.is_least_squares:  # this guards against a second descent
                self.accuracy = replace(self.accuracy, least_time=least_time(problem))
        self._columns = Columns(problem, rule, constants.WALK_VECTORS)

        limited, tops = rule.searches or rule.has_ridge, [1.0] * len(folds)
        if limited or problem.step == "auto":
            tops = top_eigenvalues(problem, self._columns.K, folds, problem.budget)
        self._steps = [problem.step_of(f, top) for f, top in enumerate(tops)]
        longest = problem.longest_time(tops[-1]) if limited else np.inf
        grid = rule.candidates(problem, self._steps[-1], tops[-1], longest)
        self._walk = Walk(problem, rule, grid, self._stages)

    def path(self) -> Path:
        return self._walk.path()

    def refine(self, choice: Choice) -> bool:
        self.accuracy = self._walk.affordable(self.accuracy)
        return self._walk.advance(choice)

    def result(self, choice: Choice) -> Result:
        has_ridge = any(method.is_ridge for method in choice.path.methods)
        return replace(self._walk.result(self.name, choice), tol=self._tol if has_ridge else None)

    def _stages(self, method: Method, values: Floats) -> Iterator[Stage]:
        if method.is_ridge:
            return (self._ridge(alpha) for alpha in values)
        return iterates(self._columns, self._steps, method, values)

    def _ridge(self, alpha: float) -> Stage:
        problem, columns, intercepts = self.problem, self._columns, self.problem.intercepts.ravel()
        tolerances = self._tol * np.tile(problem.spread, len(problem.folds))
        most = int(min(problem.budget.left, constants.CG_PRODUCTS_PER_ROW * (problem.n + 10)))
        system = columns.K, columns.Y - intercepts, columns.P, alpha / columns.totals
        solution = _core.solve_ridge(*system, tolerances, most, problem.is_free)
        problem.budget.spend(solution.products)
        predictions = solution.fitted + intercepts
        errors = (columns.P * (columns.Y - predictions[: problem.n]) ** 2).sum(axis=0)
        left = np.where(solution.residuals > tolerances, solution.residuals, 0)
        intercepts = intercepts + solution.shifts
        return Stage(alpha, solution.coefficients, intercepts, predictions, errors, left)


def iterates(
    columns: Columns, steps: list[float], method: Method, iterations: Floats
) -> Iterator[Stage]:
    """Of a method's recursion, with a step for each fold."""
    assert method.schedule is not None
    problem, budget = columns.problem, columns.problem.budget
    run = _core.Recursion(
        columns.K,
        method.schedule,
        problem.loss.native(problem.scale),
        columns.Y,
        columns.P,
        problem.intercepts.ravel(),
        np.repeat(steps, problem.k),
        problem.is_free / problem.loss.curvature,
    )
    for wanted in iterations:
        while count := int(min(wanted - run.iteration, budget.left, constants.WALK_STRIDE)):
            run.advance(count)
            budget.spend(count)
        yield Stage.of(run, run.iteration, np.zeros_like(columns.totals))
