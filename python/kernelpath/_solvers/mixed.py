"""Quick searches on float64 rows, with their products in float32.

Where that rounding could show, each leaves the fit to the same solver in float64.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._matrices import ExactMatrix
from .._select import constants
from .._select.judge import Choice
from .._select.loop import CannotServe
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._typing import Floats
from .growing import exceeds_limits, sampled_rows
from .lanczos import LanczosSolver
from .subspace import SubspaceSolver


class LandmarksSuffice(CannotServe):
    """Before any correction, they see past the end of float32. So in float64 they beat Lanczos."""


class MixedSubspaceSolver(SubspaceSolver):
    is_single = True

    @classmethod
    def cost(cls, problem: Problem, rule: Rule, tol: float | None) -> float:
        cost = super().cost(problem, rule, tol)
        return cost if cost < np.inf and _suits(problem, rule, tol) else np.inf

    def products_matrix(self) -> ExactMatrix:
        return _in_float32(self.reference_matrix())

    def require_range(self, time: float) -> None:
        if time > self.furthest:
            raise CannotServe if self._run.products else LandmarksSuffice


class MixedLanczosSolver(LanczosSolver):
    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        cost = LanczosSolver.cost(problem, rule, tol)
        is_long = constants.LEAST_MIXED_SECONDS < cost < np.inf
        can_restart = problem.budget.left > 2 * constants.MANY_PRODUCTS
        return (
            constants.MIXED_SHARE * cost
            if is_long and can_restart and _suits(problem, rule, tol)
            else np.inf
        )

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        assert isinstance(problem.K, ExactMatrix)
        self._given, self._K, self._single = problem, problem.K, _in_float32(problem.K)
        super().__init__(replace(problem, K=self._single), rule, tol)

    def refine(self, choice: Choice) -> bool:
        # By then a steep spectrum has been seen nearly to the end of float32.
        is_steep = self.accuracy.directions == constants.MANY_DIRECTIONS
        most = constants.CHEAP_PRODUCTS if is_steep else constants.MANY_PRODUCTS
        is_endless = self._run.products > most or self.accuracy.least_time > 0
        if "precision" in choice.reasons or is_endless:
            raise CannotServe
        return super().refine(choice)

    def result(self, choice: Choice) -> Result:
        result = super().result(choice)
        rows, counts = sampled_rows(self.problem)
        c = result.models.coefficients[-1]
        misses = self._K.rows_times(rows, c) - self._single.rows_times(rows, c)
        limits = self.judge(choice.path).kept_limit(searches=True)
        if "precision" in result.reasons or exceeds_limits(choice, misses, counts, limits):
            raise CannotServe
        path = replace(result.choice.path, problem=self._given)
        return replace(result, choice=replace(result.choice, path=path))


def _suits(problem: Problem, rule: Rule, tol: float | None) -> bool:
    is_quick = rule.searches and tol is None and problem.n > constants.SMALL_ROWS
    return is_quick and isinstance(problem.K, ExactMatrix) and _keeps_differences(problem.K)


def _in_float32(K: ExactMatrix) -> ExactMatrix:
    centre = _centre(K)
    X_val = None if K.X_val is None else (K.X_val - centre).astype(np.float32)
    return replace(K, X=(K.X - centre).astype(np.float32), X_val=X_val)


def _centre(K: ExactMatrix) -> Floats:
    return np.asarray(np.median(K.X[:: len(K.X) // constants.CENTRE_ROWS + 1], axis=0))


def _keeps_differences(K: ExactMatrix) -> bool:
    """Whether the kernel depends on differences alone, and centred float32 rows would keep them."""
    parts, law = [part for part in (K.X, K.X_val) if part is not None], K.kernel.traits.frequencies
    if law is None or any(sparse.issparse(part) or part.dtype != np.float64 for part in parts):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        ends = np.vstack([end(part, axis=0) for part in parts for end in (np.min, np.max)])
        reach = abs(ends - _centre(K)).max(axis=0)
        widths = reach * (K.kernel.gamma if law == "cauchy" else np.sqrt(K.kernel.gamma))
    in_range = 1 / constants.SINGLE_SIZE < reach.max() < constants.SINGLE_SIZE
    return bool(in_range and widths.max() < constants.SINGLE_WIDTHS)
