"""The solvers, one file each, and which of them a fit gets. See `_select/loop.py`."""

from dataclasses import replace

import numpy as np

from .. import _system
from .._select import constants
from .._select.loop import CannotServe, Solver, select
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from . import costs
from .cholesky import CholeskySolver
from .dense import DenseSolver
from .lanczos import LanczosSolver
from .large_sketch import LargeSketchSolver
from .leave_one_out import LeaveOneOutSolver
from .mixed import LandmarksSuffice, MixedLanczosSolver, MixedSubspaceSolver
from .newton import NewtonSolver
from .recursion import RecursionSolver
from .sketch import SketchSolver
from .subspace import SubspaceSolver
from .systems import by_features, dense_bytes

SOLVERS: list[type[Solver]] = [
    RecursionSolver,
    NewtonSolver,
    LanczosSolver,
    SubspaceSolver,
    MixedLanczosSolver,
    MixedSubspaceSolver,
    DenseSolver,
    CholeskySolver,
    LeaveOneOutSolver,
    LargeSketchSolver,
    SketchSolver,
]

# What `solver=` takes. A sketch is asked for by `n_components`.
SOLVER_CHOICES = ("auto", *dict.fromkeys(kind.name for kind in SOLVERS if kind.name != "sketch"))


def solve(problem: Problem, rule: Rule, wanted: str, tol: float | None) -> Result:
    """Run the solver that is `wanted` if it can serve, and otherwise the cheapest."""
    cost = {kind: kind.cost(problem, rule, tol) for kind in SOLVERS}
    able = sorted((kind for kind in SOLVERS if cost[kind] < np.inf), key=cost.__getitem__)
    named = [kind for kind in able if kind.name == wanted and cost[able[0]] > 0]
    if named or cost[able[0]] == 0:
        others = [kind for kind in able if kind not in named and kind.name != "dense"]
        result = _first_that_serves(named + others if named else able, problem, rule, tol)
    else:
        result = _cheapest(able, cost, problem, rule, wanted, tol)

    # The recursion needs only O(n) memory. It takes over the search, or else the chosen model.
    short = result.limit == "memory" and not result.choice.final
    is_replayed = result.solver in (LanczosSolver.name, SubspaceSolver.name)
    if not (short or (wanted == "direct" and is_replayed)) or problem.budget.left < 2:
        return result
    if RecursionSolver in able and not (rule.searches and result.choice.decided):
        return select(RecursionSolver(problem, rule, tol), rule)
    chosen = result.choice.path[result.choice.best]
    given = Given.of([chosen.method], chosen.value[None])
    model = select(RecursionSolver(problem, given, tol), given)
    choice = replace(result.choice, excess=0 if model.choice.final else np.inf)
    limit = model.limit or result.limit
    return replace(result, solver=model.solver, choice=choice, models=model.models, limit=limit)


def _first_that_serves(
    kinds: list[type[Solver]], problem: Problem, rule: Rule, tol: float | None
) -> Result:
    single = MixedLanczosSolver, MixedSubspaceSolver
    for later in [kind for kind in kinds if kind in single][1:]:  # float32 gets one try
        kinds = [kind for kind in kinds if kind is not later]
    while len(kinds) > 1:
        first, *kinds = kinds
        try:
            return select(first(problem, rule, tol), rule)
        except LandmarksSuffice:
            kinds.sort(key=lambda kind: kind is not SubspaceSolver)
        except CannotServe:
            pass
    return select(kinds[0](problem, rule, tol), rule)


def _cheapest(
    able: list[type[Solver]],
    cost: dict[type[Solver], float],
    problem: Problem,
    rule: Rule,
    wanted: str,
    tol: float | None,
) -> Result:
    """Nobody knows beforehand how many products a fit needs. So once they have cost as much as a
    dense solver would, that takes over, and the fit takes at most twice the time of the better.
    """
    budget, dense = problem.budget, [kind for kind in able if kind.name == "dense"]
    others = [kind for kind in able if kind not in dense]
    products = costs.lanczos_products(problem, rule, cost[dense[0]]) if dense else np.inf
    if (
        wanted != "auto"
        or not dense
        or not _may_be_dense(problem)
        or budget.left < products < np.inf
    ):
        return _first_that_serves(others, problem, rule, tol)
    if able[0] not in dense:
        with budget.at_most(products):
            result = _first_that_serves(others, problem, rule, tol)
        if not (result.limit and not result.choice.final) and not result.misses_tolerance:
            return result
        if budget.left < 1:
            return result
    return _first_that_serves(dense, problem, rule, tol)


def _may_be_dense(problem: Problem) -> bool:
    fits = (
        dense_bytes(problem, constants.DENSE_SQUARES)
        < _system.available_memory() * constants.MEMORY_SHARE
    )
    return fits and (problem.K.may_be_stored or by_features(problem))
