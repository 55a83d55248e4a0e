"""solver="direct": a method's own recursion on K, or CG for ridge, in O(n) memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import _core
from .._losses import Loss, SquaredLoss
from .._select.accuracy import WALK_PATIENCE, Accuracy, tolerance
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._typing import Floats
from .scout import least_time
from .top import top_eigenvalues
from .walk import Stage, Walk

# Conjugate gradients start anew at each alpha of a search. This moves no choice.
WALKED_RIDGE_TOLERANCE = 1e-4
# The recursion holds this many vectors for each fold and target.
WALK_VECTORS = 14
# CG ends within n products but for rounding, which can stall it.
CG_PRODUCTS_PER_ROW = 100


def needs_newton(loss: Loss, rule: Rule) -> bool:
    """Ridge with another loss is no linear system. Newton's method serves it, and nothing else."""
    return rule.has_ridge and not isinstance(loss, SquaredLoss)


class RecursionSolver:
    name = "direct"

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        """It has no spectrum, which a search without held-out rows needs."""
        return (rule.validates or not rule.searches) and not needs_newton(problem.loss, rule)

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, folds = problem, problem.folds
        tight = tolerance(problem, rule, tol, problem.K.single_precision)
        self.accuracy = Accuracy(tight, WALK_PATIENCE)
        self._tol = tight or WALKED_RIDGE_TOLERANCE
        if rule.searches:  # it walks the one method that goes furthest in a product
            fastest = next((m for m in rule.methods if m.is_stepped), rule.methods[0])
            rule = replace(rule, methods=[fastest])
            if not problem.is_least_squares:  # this guards against a second descent
                self.accuracy = replace(self.accuracy, least_time=least_time(problem))
        self._walk = Walk(problem, rule, WALK_VECTORS)

        limited, tops = rule.searches or rule.has_ridge, [1.0] * len(folds)
        if limited or problem.step == "auto":
            tops = top_eigenvalues(problem, self._walk.K, folds, problem.budget)
        longest = problem.longest_time(tops[-1]) if limited else np.inf
        grid = rule.candidates(problem, problem.step_of(-1, tops[-1]), tops[-1], longest)
        self._walk.start(grid, tops, self._ridge)

    def path(self) -> Path:
        return self._walk.path()

    def refine(self, choice: Choice) -> bool:
        self.accuracy = self._walk.affordable(self.accuracy)
        return self._walk.advance(choice)

    def result(self, choice: Choice) -> Result:
        has_ridge = any(method.is_ridge for method in choice.path.methods)
        return replace(self._walk.result(self.name, choice), tol=self._tol if has_ridge else None)

    def _ridge(self, alphas: Floats) -> Iterator[Stage]:
        problem, walk, intercepts = self.problem, self._walk, self.problem.intercepts.ravel()
        tolerances = self._tol * np.tile(problem.spread, len(problem.folds))
        for alpha in alphas:
            most = int(min(problem.budget.left, CG_PRODUCTS_PER_ROW * (problem.n + 10)))
            system = walk.K, walk.Y - intercepts, walk.P, alpha / walk.totals
            solution = _core.solve_ridge(*system, tolerances, most, problem.is_free)
            problem.budget.spend(solution.products)
            predictions, shifted = solution.fitted + intercepts, solution.shifts + intercepts
            errors = (walk.P * (walk.Y - predictions[: problem.n]) ** 2).sum(axis=0)
            left = np.where(solution.residuals > tolerances, solution.residuals, 0)
            yield Stage(alpha, solution.coefficients, shifted, predictions, errors, left)
