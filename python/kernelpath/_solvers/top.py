"""The top eigenvalue of K diag(p), for the solvers that have no spectrum to read it from."""

from .. import _core
from .._select.problem import Budget, Fold, Problem


def top_eigenvalues(
    problem: Problem, K: _core.Operator, folds: list[Fold], budget: Budget
) -> list[float]:
    """A bound for each of the folds, from at most half of the products that are left."""
    processes = [_core.TopEigenvalue(K, fold.p, problem.centring) for fold in folds]
    reserved = min(budget.left, 2e9) // 2
    while budget.left > reserved and _core.advance(K, processes):
        budget.spend(1)
    return [problem.resolved_top(process.upper_bound) for process in processes]
