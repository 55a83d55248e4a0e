"""The solvers, one file each, and which of them a fit gets. See `_select/loop.py`."""

from dataclasses import replace

import numpy as np

from .._select.loop import Solver, select
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .lanczos import LanczosSolver
from .recursion import RecursionSolver
from .sketch import SketchSolver

SOLVERS: dict[str, type[Solver]] = {
    "direct": RecursionSolver,
    "krylov": LanczosSolver,
    "sketch": SketchSolver,
}

# What `solver=` takes. A sketch is asked for by `n_components`.
SOLVER_CHOICES = ("auto", *(name for name in SOLVERS if name != "sketch"))


def solve(problem: Problem, rule: Rule, wanted: str, tol: float | None) -> Result:
    """Run the solver that is `wanted` if it can serve, and otherwise the cheapest."""
    costs = {name: kind.cost(problem, rule, tol) for name, kind in SOLVERS.items()}
    cheapest = min(costs, key=costs.__getitem__)
    name = wanted if costs.get(wanted, np.inf) < np.inf and costs[cheapest] > 0 else cheapest
    result = select(SOLVERS[name](problem, rule, tol), rule)

    # The recursion needs only O(n) memory. It takes over the search, or else the chosen model.
    short = result.limit == "memory" and not result.choice.final
    walks = short or (wanted == "direct" and name == "krylov")
    if not walks or problem.budget.left < 2:
        return result
    if costs["direct"] < np.inf and not (rule.searches and result.choice.decided):
        return select(RecursionSolver(problem, rule, tol), rule)
    chosen = result.choice.path[result.choice.best]
    given = Given.of([chosen.method], chosen.value[None])
    model = select(RecursionSolver(problem, given, tol), given)
    return replace(
        result,
        choice=replace(result.choice, excess=0 if model.choice.final else np.inf),
        coefficients=model.coefficients,
        intercept=model.intercept,
        limit=model.limit or result.limit,
    )
