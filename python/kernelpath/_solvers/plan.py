"""The only place that chooses: which solvers a fit tries, in what order and precision, and when."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _system
from .._matrices import ExactMatrix
from .._select.accuracy import is_quick, is_small
from .._select.advice import misses_tolerance
from .._select.judge import POSSIBLE_GAIN
from .._select.loop import GeneralSolver, Solver
from .._select.problem import Problem
from .._select.result import STILL_FALLING, Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from . import costs
from .cholesky import CholeskySolver
from .costs import CALL_SECONDS
from .dense import DenseSolver
from .lanczos import MANY_PRODUCTS, LanczosSolver
from .leave_one_out import LeaveOneOutSolver
from .neighbours import NeighbourSolver
from .newton import NewtonSolver
from .precision import keeps_differences
from .preconditioned import PreconditionedSolver
from .recursion import RecursionSolver
from .sketch import SketchSolver
from .subspace import SubspaceSolver, YieldingSolver
from .systems import DENSE_SQUARES, by_features, dense_bytes

# A model whose training error is this share of its held-out error is far from interpolating.
ROOM_TO_FALL = 0.5
# Up to this iteration the recursion takes no more products than Lanczos, and stores no basis.
FEW_ITERATIONS = 32
# Lanczos in float32 takes this share of the time. A fit of fewer seconds is not worth the risk of
# having to start again.
MIXED_SHARE, LEAST_MIXED_SECONDS = 0.6, 3

# Those that support a problem have it to themselves, in this order.
SPECIALISTS: list[type[Solver]] = [NewtonSolver, LeaveOneOutSolver, SketchSolver, NeighbourSolver]
# These share the rest of least squares, by their costs.
SOLVERS: list[type[GeneralSolver]] = [
    LanczosSolver,
    PreconditionedSolver,
    SubspaceSolver,
    DenseSolver,
    CholeskySolver,
]
# What `solver=` takes. The last two are asked for by `n_components` and `n_neighbors`.
_NAMES = dict.fromkeys([kind.name for kind in SPECIALISTS] + [kind.name for kind in SOLVERS])
SOLVER_CHOICES = ("auto", "direct", *(own for own in _NAMES if own not in ("sketch", "neighbors")))


class Ending(NamedTuple):
    """Where the attempts on one problem stand."""

    problem: Problem
    result: Result | None = None  # of the latest, unless it gave up
    products: int = 0  # of them all
    unsuited: type[Solver] | None = None  # the latest, if it should not try again


def _has_no_model(last: Ending) -> bool:
    return last.result is None


class Attempt(NamedTuple):
    solver: type[Solver]
    precision: str  # of its products: "float32" or "float64"
    cap: float = np.inf  # on its products, together with those of the attempts that gave up
    is_due: Callable[[Ending], bool] = _has_no_model
    keeps_choice: bool = False  # whether it only fits the model that the one before it chose


def plan(problem: Problem, rule: Rule, wanted: str, tol: float | None) -> list[Attempt]:
    """The solver that is `wanted` comes first if it supports the problem, and else the cheapest.

    On float32 rows, a search's attempts in float64 follow, and start it again from nothing.
    """
    K = problem.K
    attempts = _attempts(problem, rule, wanted, tol, K.precision)
    may_widen = isinstance(K, ExactMatrix) and K.single_precision and not K.kernel.is_precomputed
    if may_widen and rule.searches:
        attempts += _attempts(problem, rule, wanted, tol, "float64")
    return attempts


def _attempts(
    problem: Problem, rule: Rule, wanted: str, tol: float | None, precision: str
) -> list[Attempt]:
    """With the rows in this precision."""
    if special := [kind for kind in SPECIALISTS if kind.supports(problem, rule, tol)]:
        return [Attempt(kind, precision) for kind in special]
    walk = Attempt(RecursionSolver, precision)
    can_walk = RecursionSolver.supports(problem, rule, tol)
    if can_walk and (wanted == "direct" or not problem.is_least_squares):
        return [walk]

    seconds = _seconds(problem, rule, wanted, tol, precision)
    ranked = sorted(seconds, key=lambda own: (own.solver.name != wanted, seconds[own]))
    if wanted == "auto" and problem.K.speed <= 1:  # Lanczos' vectors would hold a device up
        ranked = [
            own._replace(solver=YieldingSolver) if own.solver is SubspaceSolver else own
            for own in ranked
        ]
    dense = [own for own in ranked if own.solver.name == "dense"]
    rounded = [own for own in ranked if own.precision != precision]
    # Float32 gets one try, unless that ends for a reason of the solver's own.
    attempts = [
        own._replace(is_due=_was_unsuited) if own in rounded[1:] else own
        for own in ranked
        if own not in dense
    ]
    if dense and wanted == "dense":
        return dense
    # Nobody knows beforehand how many products a fit needs. So once they have cost as much as a
    # dense solver would, that takes over, and the fit takes at most twice the time of the better.
    if dense and wanted == "auto" and _may_be_dense(problem):
        cap = costs.lanczos_products(problem, rule, seconds[dense[0]])
        if not problem.budget.left < cap < np.inf:
            if ranked[0] in dense:
                return dense
            attempts = [own._replace(cap=cap) for own in attempts]
            attempts += [own._replace(is_due=_fell_short) for own in dense]

    # The recursion needs only O(n) memory. It takes over the search, or else the chosen model.
    if can_walk:
        attempts.append(walk._replace(is_due=_lacks_memory_to_choose))
    is_due = _has_products if wanted == "direct" else _lacks_memory
    return [*attempts, walk._replace(is_due=is_due, keeps_choice=True)]


def _seconds(
    problem: Problem, rule: Rule, wanted: str, tol: float | None, precision: str
) -> dict[Attempt, float]:
    """The attempts that are worth considering, with their expected times."""
    kinds = [kind for kind in SOLVERS if kind.supports(problem, rule, tol)]
    if wanted != "subspace" and not _suits_landmarks(problem, rule, tol):
        kinds = [kind for kind in kinds if kind is not SubspaceSolver]
    quick = is_quick(problem, rule, tol)
    may_round = quick and keeps_differences(problem.K)
    # Where float32 falls short, the spectrum is steep and suits landmarks. So they keep its rank.
    single = (may_round or problem.K.single_precision) if quick else precision == "float32"
    cost = {kind: kind.cost(problem, rule, tol, single) for kind in kinds}

    seconds = {Attempt(SubspaceSolver, "float32"): cost[SubspaceSolver]} if may_round else {}
    can_restart = problem.budget.left > 2 * MANY_PRODUCTS
    if may_round and can_restart and cost[LanczosSolver] > LEAST_MIXED_SECONDS:
        seconds[Attempt(LanczosSolver, "float32")] = MIXED_SHARE * cost[LanczosSolver]
    if PreconditionedSolver in kinds and keeps_differences(problem.K):
        seconds[Attempt(PreconditionedSolver, "float32")] = MIXED_SHARE * cost[PreconditionedSolver]
    # A few iterations beat any other run of products, but not a dense solver as quick as one call.
    iterations = rule.values.max() if isinstance(rule, Given) and not rule.has_ridge else np.inf
    if iterations <= FEW_ITERATIONS:
        seconds[Attempt(RecursionSolver, precision)] = CALL_SECONDS
    return seconds | {Attempt(kind, precision): cost[kind] for kind in kinds}


def _suits_landmarks(problem: Problem, rule: Rule, tol: float | None) -> bool:
    K = problem.K
    if isinstance(K, ExactMatrix) and K.kernel.is_linear:
        return False
    if not isinstance(rule, Given):
        return is_quick(problem, rule, tol)
    # Lanczos' coefficients are accurate too, but its vectors would hold a device up.
    is_one_ridge = rule.is_all_ridge and len(np.unique(rule.values)) <= problem.k
    return K.speed > 1 and is_one_ridge and not is_small(problem)


def _may_be_dense(problem: Problem) -> bool:
    room = _system.MEMORY_SHARE * _system.available_memory()
    fits = dense_bytes(problem, DENSE_SQUARES) < room
    return fits and (problem.K.may_be_stored or by_features(problem))


# -- When a later attempt is due


def _was_unsuited(last: Ending) -> bool:
    return last.unsuited is not None


def _has_products(last: Ending) -> bool:
    return last.problem.budget.left >= 2


def _fell_short(last: Ending) -> bool:
    """Of its cap, of the memory or of the tolerance. A dense solver counts as one product."""
    if last.result is None:
        return True
    is_cut = last.result.limit is not None and not last.result.choice.final
    return (is_cut or misses_tolerance(last.result, last.problem)) and last.problem.budget.left >= 1


def _lacks_memory(last: Ending) -> bool:
    assert last.result is not None
    return last.result.limit == "memory" and not last.result.choice.final and _has_products(last)


def _lacks_memory_to_choose(last: Ending) -> bool:
    assert last.result is not None
    choice = last.result.choice
    return _lacks_memory(last) and (choice.criterion is None or not choice.decided)


def outruns_precision(last: Ending) -> bool:
    """Whether a search on float32 rows may have been cut short by the products' rounding."""
    result, problem = last.result, last.problem
    if result is None or not _has_products(last):
        return False
    # A cheap path is followed to its end, since a second descent may lie anywhere on it.
    if result.is_cheap and problem.judged and "minimum" in result.reasons:
        return True
    # A slow fall adds up over the decades that are left, unless the model nearly interpolates.
    best = result.choice.path[result.choice.best]
    has_room = best.training_error.sum() > ROOM_TO_FALL * best.squared_error.sum()
    is_affordable = problem.K.speed <= 1  # most cards are far slower in float64
    gain = POSSIBLE_GAIN if has_room and is_affordable else STILL_FALLING
    return result.falls("precision", 0, gain)


def is_gain(wide: Result, narrow: Result, rule: Rule) -> bool:
    """Whether the search in float64 is kept in place of the one in float32."""
    errors = narrow.choice.errors
    gains = wide.choice.errors < errors - POSSIBLE_GAIN * abs(errors)
    return bool(gains.any()) or not rule.validates
