"""The solvers, one file each, and the loop that tries them as `plan.py` lays out."""

from contextlib import nullcontext
from dataclasses import replace
from time import perf_counter

from .._blas import one_blas_thread
from .._select.advice import misses_tolerance, with_advice
from .._select.loop import GaveUp, Unsuited, select
from .._select.problem import Outcome, Problem
from .._select.result import Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from . import plan
from .plan import Attempt, Ending, is_gain, outruns_precision
from .precision import rounded, widened


def solve(problem: Problem, rule: Rule, wanted: str, tol: float | None) -> Result:
    """Make each attempt of the plan that is due after the one before it."""
    last, narrow = Ending(problem), None
    for attempt in plan.plan(problem, rule, wanted, tol):
        if (last.problem.K.precision, attempt.precision) == ("float32", "float64"):
            if not outruns_precision(last):
                break
            last, narrow = Ending(widened(problem)), last.result
        if attempt.is_due(last) and attempt.solver is not last.unsuited:
            last = _make(attempt, last, rule, tol)
    assert last.result is not None
    if narrow is not None and not is_gain(last.result, narrow, rule):
        return with_advice(narrow, problem)
    return with_advice(replace(last.result, is_widened=narrow is not None), last.problem)


def _make(attempt: Attempt, last: Ending, rule: Rule, tol: float | None) -> Ending:
    """Run it, and report its outcome."""
    problem, budget = last.problem, last.problem.budget
    own = problem if attempt.precision == problem.K.precision else rounded(problem)
    if search := last.result if attempt.keeps_choice else None:
        chosen = search.choice.path[search.choice.best]
        rule = Given.of([chosen.method], chosen.value[None])
    cap, used, start = attempt.cap - last.products, budget.used, perf_counter()
    # These call BLAS on vectors alone, and its threads would then spin on the products' cores.
    is_native = attempt.solver.name in ("krylov", "subspace") and not problem.K.may_be_rounded
    unsuited = None
    try:
        with budget.at_most(cap), one_blas_thread() if is_native else nullcontext():
            result = select(attempt.solver(own, rule, tol), rule)
        reason = _reason(result, problem, is_capped=used + cap < budget.limit)
        result = result if search is None else _with_model(search, result)
    except GaveUp as error:
        result, reason = None, str(error)
        unsuited = attempt.solver if isinstance(error, Unsuited) else None
    finally:
        problem.K.release()
    products, seconds = budget.used - used, perf_counter() - start
    if budget.on_outcome is not None:
        name = attempt.solver.name
        budget.on_outcome(Outcome(name, attempt.precision, products, seconds, reason))
    return Ending(problem, result, last.products + products, unsuited)


def _reason(result: Result, problem: Problem, *, is_capped: bool) -> str:
    if is_capped and "max_products" in result.reasons:
        return "its products had cost as much as the dense solver would"
    if set(result.reasons) == {"given"} and misses_tolerance(result, problem):
        return "rounding kept it from reaching tol"
    return ", ".join(dict.fromkeys(result.reasons))


def _with_model(search: Result, model: Result) -> Result:
    choice = replace(search.choice, excess=0 if model.choice.final else float("inf"))
    limit = model.limit or search.limit
    return replace(search, solver=model.solver, choice=choice, models=model.models, limit=limit)
