"""The models at candidates that the user named."""

from dataclasses import dataclass

import numpy as np

from .._methods import Method
from .._typing import AnyArray, Floats
from .accuracy import attainable
from .direct import DirectRun
from .krylov import KrylovRun
from .outcome import Outcome, Table
from .problem import Problem
from .scores import MeanSquaredError, Score

# Up to here the recursion takes no more products than Lanczos would, and stores no basis.
_FEW_ITERATIONS = 32


@dataclass(frozen=True)
class Request:
    """Entry (m, j) is the candidate of model m for target j. Both arrays broadcast to that."""

    methods: AnyArray  # of Method
    values: Floats
    trace: bool = False  # whether to record the grid of iterations on the way there

    @property
    def distinct_methods(self) -> list[Method]:
        return list(dict.fromkeys(self.methods.flat))


def follow(
    problem: Problem, request: Request, solver: str, tol: float, score: Score | None = None
) -> Outcome:
    """Compute the requested models. The outcome's `best` and `held_out` are the last model's."""
    score = score or MeanSquaredError()
    if solver == "auto":
        ridge = any(method.is_ridge for method in request.distinct_methods)
        solver = "krylov" if ridge or request.values.max() > _FEW_ITERATIONS else "direct"
    if solver == "krylov":
        outcome = _replayed(problem, request, tol, score)
        if outcome is not None:
            return outcome
    return _iterated(problem, request, tol, score)


class Plan:
    """The outcome before it is filled in: its rows, and which of them each model takes."""

    def __init__(
        self, problem: Problem, request: Request, score: Score, step: float, top: float | None
    ) -> None:
        total = problem.fits[-1].total_weight
        longest = np.inf if top is None else problem.longest_time(top)
        self.rows = np.zeros((len(request.values), problem.k), np.intp)
        reasons, warning = ["given"] * problem.k, None
        tables: list[Table] = []
        for method in request.distinct_methods:
            own = np.broadcast_to(request.methods == method, self.rows.shape)
            wanted = np.broadcast_to(request.values, own.shape)[own]
            beyond = method.effective_time(wanted, step, total) > longest * (1 + 1e-3)
            if beyond.any():
                last = method.value_at(np.array([longest]), step, total)[0]
                wanted = np.where(beyond, last, wanted)
                for j in np.nonzero(own)[1][beyond]:
                    reasons[j] = "precision"
                warning = _precision_warning(problem, method, last)
            values = np.unique(wanted)
            if request.trace and not method.is_ridge and values[-1] > 0:
                reach = method.effective_time(values[-1:], step, total)[0]
                values = np.union1d(values, method.grid(step, reach, step, total))
            index = np.searchsorted(values, wanted)
            if method.is_ridge:
                values, index = values[::-1], len(values) - 1 - index
            self.rows[own] = index + sum(map(len, tables))
            times = method.effective_time(values, step, total)
            shape = problem.k, len(problem.folds), score.count(problem)
            tables.append(Table.blank(method, values, times, *shape))
        self.outcome = Outcome(
            Table.joined(tables),
            self.rows[-1],
            reasons,
            step,
            np.zeros((len(self.rows), problem.n, problem.k)),
            [np.zeros((len(problem.fits[f].held_out), problem.k)) for f in problem.folds],
            warning=warning,
        )


def _precision_warning(problem: Problem, method: Method, last: float) -> str:
    single = problem.K.single_precision
    setting = f"alpha={last:.3g}" if method.is_ridge else f"n_iter={last:.0f}"
    advice = "a larger alpha" if method.is_ridge else "a smaller n_iter"
    return (
        f"float{32 if single else 64} cannot resolve a model past {setting}, so that one was "
        f"fitted. Use {advice}{', or pass X as float64' if single else ''}."
    )


def _cut_short(outcome: Outcome, problem: Problem, detail: str) -> None:
    outcome.reasons = ["max_products"] * problem.k
    outcome.warning = (
        f"The fit ended after {problem.budget.used} products, {detail}. "
        "Raise max_products, or regularise more."
    )


def _replayed(problem: Problem, request: Request, tol: float, score: Score) -> Outcome | None:
    """None if the basis outgrew its memory and the recursion has products left to take over."""
    fits = range(len(problem.fits))
    run = KrylovRun(problem, radau=False)
    run.advance(8, fits)
    plan = Plan(problem, request, score, run.step(problem.full), run.top(problem.full))
    outcome, table = plan.outcome, plan.outcome.table
    needed = np.zeros((len(table), problem.k), bool)
    needed[plan.rows, np.arange(problem.k)] = True
    allowed = attainable(tol, run.top(problem.full) * table.time)[:, None] * problem.spread

    while True:
        run.prepare(fits)
        excess = 0.0
        for method, rows in table.by_method():
            rows = rows[needed[rows].any(axis=1)]
            for f in fits:
                error = run.summary(f, method, table.value[rows]).solver_error
                ratios = error / np.maximum(allowed[rows], np.finfo(float).tiny ** 0.5)
                excess = max(excess, ratios[needed[rows]].max())
        if excess <= 1 or run.limit or not run.running(fits):
            break
        run.advance(run.products_until_next_check(excess), fits)
    if excess > 1 and run.limit == "memory" and problem.budget.left >= 2:
        return None
    if excess > 1:
        _cut_short(outcome, problem, f"with an estimated error {excess:.2g} times tol")

    for method, rows in table.by_method():
        values, own = table.value[rows], np.isin(plan.rows, rows)
        summary = run.summary(problem.full, method, values)
        table.training_error[rows] = summary.training_error
        table.solver_error[rows] = summary.solver_error
        taken = np.clip(plan.rows - rows[0], 0, len(rows) - 1)
        models, targets = own.any(axis=1), own[-1]
        found = run.expand(problem.full, method, values, held_out=False, rows=taken[models])
        outcome.coefficients[models] += found * own[models, None]
        for fold, f in enumerate(problem.folds):
            predictions = run.expand(f, method, values, held_out=True)
            table.fold_errors[rows, fold] = score(problem, problem.fits[f], predictions)
            outcome.held_out[fold][:, targets] = predictions[taken[-1, targets], :, targets].T
    return outcome


def _iterated(problem: Problem, request: Request, tol: float, score: Score) -> Outcome:
    ridge = any(method.is_ridge for method in request.distinct_methods)
    run = DirectRun(problem, needs_top=ridge or problem.step == "auto")
    plan = Plan(problem, request, score, run.steps[-1], run.tops[-1] if ridge else None)
    outcome, table = plan.outcome, plan.outcome.table
    visited = np.zeros(len(table), bool)

    for method, rows in table.by_method():
        for row, stage in zip(rows, run.walk(method, table.value[rows], tol), strict=False):
            visited[row] = True
            if not stage.reached:
                # This stage stands in for every later one.
                plan.rows[(plan.rows > row) & (plan.rows <= rows[-1])] = row
                table.value[row] = stage.value
                table.time[row] = method.effective_time(
                    table.value[[row]], outcome.step, problem.fits[-1].total_weight
                )[0]
                short = "before ridge converged" if ridge else f"at iteration {stage.value:.0f}"
                _cut_short(outcome, problem, short)
            table.training_error[row] = stage.training_error
            models, targets = np.nonzero(plan.rows == row)
            outcome.coefficients[models, :, targets] = stage.coefficients[:, targets].T
            for fold, (f, predictions) in enumerate(
                zip(problem.folds, stage.held_out, strict=True)
            ):
                table.fold_errors[row, fold] = score(problem, problem.fits[f], predictions[None])[0]
                last = plan.rows[-1] == row
                outcome.held_out[fold][:, last] = predictions[:, last]
    outcome.table, outcome.best = table[visited], np.cumsum(visited)[plan.rows[-1]] - 1
    return outcome
