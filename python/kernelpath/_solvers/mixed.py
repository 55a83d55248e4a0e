"""solver="subspace" for a quick search on float64 rows, with its products in float32."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._matrices import ExactMatrix
from .._select import constants
from .._select.loop import CannotServe
from .._select.problem import Problem
from .._select.rules.rule import Rule
from .._typing import Floats
from .subspace import SubspaceSolver


class MixedSolver(SubspaceSolver):
    """Where float32's rounding could show, it leaves the fit to the same solver in float64."""

    is_single = True

    @classmethod
    def cost(cls, problem: Problem, rule: Rule, tol: float | None) -> float:
        cost = super().cost(problem, rule, tol)
        is_quick = rule.searches and tol is None and problem.n > constants.SMALL_ROWS
        if cost < np.inf and is_quick and isinstance(problem.K, ExactMatrix):
            return cost if _keeps_differences(problem.K) else np.inf
        return np.inf

    def products_matrix(self) -> ExactMatrix:
        K = super().products_matrix()
        centre = _centre(K)
        X_val = None if K.X_val is None else (K.X_val - centre).astype(np.float32)
        return replace(K, X=(K.X - centre).astype(np.float32), X_val=X_val)

    def require_range(self, time: float) -> None:
        if time > self.furthest:
            raise CannotServe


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
