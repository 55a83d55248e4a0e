"""A path that is walked: along the iterations or a falling alpha, each candidate is passed once."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _core, _system
from .._methods import Method
from .._select.accuracy import Accuracy
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Models, Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .._select.scores import held_out_errors
from .._typing import Floats

# The log loss of separable classes falls for thousands of iterations. After this many products, a
# class score this low is left as it is.
LONG_WALK, SMALL_CLASS_SCORE = 1500, 0.05
# Products between reports to the progress bar.
WALK_STRIDE = 16
# A given iteration that the recursion would take days to reach, on a few thousand rows.
MOST_WALKED_ITERATIONS = 10**8


class Stage(NamedTuple):
    """One candidate, with k columns for each fold. Its value is as far as the budget allowed."""

    value: float
    coefficients: Floats
    intercepts: Floats
    predictions: Floats
    training_error: Floats
    solver_error: Floats

    @classmethod
    def of(cls, run: _core.Recursion | _core.Newton, value: float, error: Floats) -> "Stage":
        model = run.coefficients(), run.intercepts()
        return cls(value, *model, run.predictions(), run.training_loss(), error)


# A solver's own part: the stages at these alphas.
Ridge = Callable[[Floats], Iterator[Stage]]


class Walk:
    """It scores each stage, and stores only those that are the choice at that moment.

    The folds lie side by side in Y and P, with k columns each, and so share every product.
    """

    def __init__(self, problem: Problem, rule: Rule, vectors: int) -> None:
        """The solver will hold this many `vectors` of n for each column."""
        _refuse_endless_work(problem, rule, vectors)
        self._problem, k, folds = problem, problem.k, problem.folds
        self.K = problem.K.operator(len(folds) * k)
        self.Y = np.tile(problem.Y[: problem.n], len(folds))
        self.P = np.repeat(np.column_stack([fold.p for fold in folds]), k, axis=1)
        self.totals = np.repeat([fold.total_weight for fold in folds], k)

        models = len(rule.values) if isinstance(rule, Given) else 1
        self._stored = np.zeros((models, k), np.intp)  # the rows that the next two hold
        self.models = Models(np.zeros((models, problem.n, k)), np.zeros((models, k)))
        self._predictions = np.zeros((len(problem.Y), len(problem.folds), k))
        self._stages: list[tuple[Floats, Floats]] = []
        self._passed: list[int] = []
        self._limit: str | None = None

    def start(self, grid: Path, tops: list[float], ridge: Ridge) -> None:
        """Go to the first candidate. `tops` bound the folds' eigenvalues."""
        self._grid, self._start = grid, self._problem.budget.used
        self._steps = [self._problem.step_of(f, top) for f, top in enumerate(tops)]
        self._walk = self._walked(ridge)
        self._newest = next(self._walk)

    def path(self) -> Path:
        return self._grid[np.array(self._passed)]

    @property
    def products(self) -> int:
        return self._problem.budget.used - self._start

    def cut(self) -> None:
        """The path of a search ends with the candidates so far."""
        self._grid.lengths[0] = len(self._passed)

    def affordable(self, accuracy: Accuracy) -> Accuracy:
        """A long walk with another loss settles for a small score."""
        if self.products > LONG_WALK and not self._problem.is_least_squares:
            return replace(accuracy, negligible=SMALL_CLASS_SCORE)
        return accuracy

    def advance(self, choice: Choice) -> bool:
        """To the next candidate, if there is one. A path that was cut is judged anew."""
        self._store(choice)
        path = choice.path
        goal = f"the best so far is {path.value[choice.best].max():g}"
        goal = goal if choice.criterion is not None else f"the last is {self._grid.value.max():g}"
        self._problem.budget.report(f"at candidate {path.value[-1]:g}, and {goal}")
        length, following = self._grid.lengths[0], next(self._walk, None)
        self._newest = following or self._newest
        return following is not None or self._grid.lengths[0] < length

    def result(self, solver: str, choice: Choice) -> Result:
        self._store(choice)
        self._walk.close()  # it refers back to the solver, and would keep K's cache alive
        problem, choice = self._problem, replace(choice, rows=self._stored)
        shown = choice.shown | np.isin(np.arange(len(choice.path)), choice.rows)
        stored = [problem.K.basis_coefficients(model) for model in self.models.coefficients]
        stages = [np.array(part)[shown] for part in zip(*self._stages, strict=True)]
        folds = [(f, problem.folds[f]) for f in problem.judged]
        return Result(
            solver,
            choice.trimmed(),
            Models(np.array(stored), self.models.intercepts),
            [(fold, self._predictions[fold.held_out, f]) for f, fold in folds],
            Models(*stages) if stages else None,
            self._limit,
        )

    def _store(self, choice: Choice) -> None:
        stage, k, newest = self._newest, self._problem.k, len(self._passed) - 1
        taken = choice.rows == newest
        self._stored[taken] = newest
        np.copyto(self.models.coefficients, stage.coefficients[:, -k:], where=taken[:, None])
        np.copyto(self.models.intercepts, stage.intercepts[-k:], where=taken)
        predictions = stage.predictions.reshape(self._predictions.shape)
        np.copyto(self._predictions, predictions, where=taken[-1])

    def _walked(self, ridge: Ridge) -> Generator[Stage, None, None]:
        grid = self._grid
        for method, rows in grid.curves.items():
            values = grid.value[rows]
            stages = ridge(values) if method.is_ridge else self._iterates(method, values)
            for row, stage in zip(rows, stages, strict=False):
                if short := stage.value != grid.value[row] or stage.solver_error.any():
                    self._limit = "max_products"
                    grid.lengths[grid.curve[row]] += 1  # so that this is not taken for its end
                if row == rows[0] or stage.value != grid.value[row - 1]:
                    self._record(row, method, stage)
                    yield stage
                if short:
                    break

    def _iterates(self, method: Method, iterations: Floats) -> Iterator[Stage]:
        assert method.schedule is not None
        problem, budget = self._problem, self._problem.budget
        loss, steps = problem.loss.native(problem.scale), np.repeat(self._steps, problem.k)
        start = self.Y, self.P, problem.intercepts.ravel()
        intercept_step = problem.is_free / problem.loss.curvature
        run = _core.Recursion(self.K, method.schedule, loss, *start, steps, intercept_step)
        for wanted in iterations:
            while count := int(min(wanted - run.iteration, budget.left, WALK_STRIDE)):
                run.advance(count)
                budget.spend(count)
            yield Stage.of(run, run.iteration, 0 * steps)

    def _record(self, row: int, method: Method, stage: Stage) -> None:
        grid, problem, k = self._grid, self._problem, self._problem.k
        grid.value[row], total = stage.value, problem.folds[-1].total_weight
        grid.time[row] = method.effective_time(grid.value[[row]], grid.step, total)[0]
        grid.training_error[row] = stage.training_error[-k:]
        grid.solver_error[row] = stage.solver_error.reshape(-1, k).max(axis=0)
        grid.kept_error[row] = grid.solver_error[row]
        for place, f in enumerate(problem.judged):
            fold = problem.folds[f]
            predictions = stage.predictions[None, fold.held_out, f * k : (f + 1) * k]
            squared, absolute, score = held_out_errors(problem, fold, predictions)
            grid.squared_error[row] += squared[0] / len(problem.judged)
            grid.absolute_error[row] += absolute[0] / len(problem.judged)
            grid.fold_errors[row, place] = score[0]
        if problem.K.is_dropped:
            coefficients = problem.K.basis_coefficients(stage.coefficients[:, -k:].copy())
            self._stages.append((coefficients, stage.intercepts[-k:]))
        self._passed.append(row)


def _refuse_endless_work(problem: Problem, rule: Rule, vectors: int) -> None:
    most = MOST_WALKED_ITERATIONS
    if isinstance(rule, Given) and problem.budget.limit == np.inf:
        iterated = [curve for curve, method in enumerate(rule.methods) if not method.is_ridge]
        curves, values = np.broadcast_arrays(rule.curve, rule.values)
        if (count := values[np.isin(curves, iterated)].max(initial=0)) > most:
            other = 'solver="auto"' if problem.is_least_squares else 'method="nesterov"'
            raise ValueError(
                f"n_iter={count:,.0f} takes a product with K for each iteration, and the limit is "
                f"{most:,}: lower n_iter, use {other}, or lift the limit with max_products"
            )
    size = 8.0 * vectors * len(problem.Y) * len(problem.folds) * problem.k
    if size > _system.UNCHECKED_BYTES:
        purpose = f"A walk with {problem.kept} folds and {problem.k} target(s)"
        _system.require_memory(size, purpose, "use fewer folds or targets")
