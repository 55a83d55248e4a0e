"""solver="direct": a method's own recursion on K, or CG for ridge, in O(n) memory."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import _core, _system
from .._losses import Loss, SquaredLoss
from .._methods import Method
from .._select import constants
from .._select.accuracy import Accuracy
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Models, Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .._select.scores import held_out_errors, held_out_mean
from .._typing import Floats
from .scout import least_time
from .top import top_eigenvalues


def needs_newton(loss: Loss, rule: Rule) -> bool:
    """Ridge with another loss is no linear system. Newton's method serves it, and nothing else."""
    return rule.has_ridge and not isinstance(loss, SquaredLoss)


class Stage(NamedTuple):
    """One candidate, with k columns for each fold. Its value is as far as the budget allowed."""

    value: float
    coefficients: Floats
    intercepts: Floats
    predictions: Floats
    training_error: Floats
    solver_error: Floats


class RecursionSolver:
    """It passes each candidate once, and stores only those that are the choice at that moment."""

    name = "direct"
    vectors = constants.WALK_VECTORS

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        if needs_newton(problem.loss, rule):
            return np.inf
        if isinstance(rule, Given) and not rule.has_ridge:
            few = rule.values.max() <= constants.FEW_ITERATIONS
            return constants.CALL_SECONDS if few else constants.WALK_COST
        return constants.WALK_COST if rule.validates or not rule.searches else np.inf

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, k, folds = problem, problem.k, problem.folds
        single = problem.K.single_precision
        self._tol = tight = tol or constants.TIGHT_TOLERANCE[single]
        if rule.searches and problem.n > constants.SMALL_ROWS and tol is None:
            self._tol = constants.WALKED_RIDGE_TOLERANCE
        self.accuracy = Accuracy(tight if self._tol == tight else None, constants.WALK_PATIENCE)
        if rule.searches:  # it walks the one method that goes furthest in a product
            fastest = next((m for m in rule.methods if m.is_stepped), rule.methods[0])
            rule = replace(rule, methods=[fastest])
            if not problem.is_least_squares:
                self.accuracy = self._patience(self.accuracy)
        _refuse_endless_work(problem, rule, self.vectors)

        self._K = problem.K.operator(len(folds) * k)
        self._Y = np.tile(problem.Y[: problem.n], len(folds))
        self._P = np.repeat(np.column_stack([fold.p for fold in folds]), k, axis=1)
        limited = rule.searches or rule.has_ridge
        tops = self._top_eigenvalues() if limited or problem.step == "auto" else [1.0] * len(folds)
        self._steps = [problem.step_of(f, top) for f, top in enumerate(tops)]
        longest = problem.longest_time(tops[-1]) if limited else np.inf
        self._grid = self._candidates(rule, tops[-1], longest)

        models = len(rule.values) if isinstance(rule, Given) else 1
        self._stored = np.zeros((models, k), np.intp)  # the rows that the next two hold
        self._models = Models(np.zeros((models, problem.n, k)), np.zeros((models, k)))
        self._predictions = np.zeros((self._K.rows, len(folds), k))
        self._stages: list[tuple[Floats, Floats]] = []
        self._passed: list[int] = []
        self._start = problem.budget.used
        self._limit: str | None = None
        self._walk = self._walked_stages()
        self._newest = next(self._walk)

    def _patience(self, accuracy: Accuracy) -> Accuracy:
        """How a search with another loss guards against a second descent."""
        return replace(accuracy, least_time=least_time(self.problem))

    def _candidates(self, rule: Rule, top: float, longest: float) -> Path:
        return rule.candidates(self.problem, self._steps[-1], top, longest)

    def _top_eigenvalues(self) -> list[float]:
        problem = self.problem
        return top_eigenvalues(problem, self._K, problem.folds, problem.budget)

    def path(self) -> Path:
        return self._grid[np.array(self._passed)]

    def refine(self, choice: Choice) -> bool:
        self._store(choice)
        path = choice.path
        goal = f"the best so far is {path.value[choice.best].max():g}"
        goal = goal if choice.criterion is not None else f"the last is {self._grid.value.max():g}"
        self.problem.budget.report(f"at candidate {path.value[-1]:g}, and {goal}")
        if (
            self.problem.budget.used - self._start > constants.LONG_WALK
            and not self.problem.is_least_squares
        ):
            self.accuracy = replace(self.accuracy, negligible=constants.SMALL_CLASS_SCORE)
        following = next(self._walk, None)
        self._newest = following or self._newest
        return following is not None

    def result(self, choice: Choice) -> Result:
        self._store(choice)
        self._walk.close()  # it refers back to this solver, and would keep K's cache alive
        problem, choice = self.problem, replace(choice, rows=self._stored)
        shown = choice.shown | np.isin(np.arange(len(choice.path)), choice.rows)
        stored = [problem.K.basis_coefficients(model) for model in self._models.coefficients]
        stages = [np.array(part)[shown] for part in zip(*self._stages, strict=True)]
        folds = [(f, problem.folds[f]) for f in problem.judged]
        return Result(
            self.name,
            choice.trimmed(),
            Models(np.array(stored), self._models.intercepts),
            [(fold, self._predictions[fold.held_out, f]) for f, fold in folds],
            Models(*stages) if stages else None,
            self._limit,
            self._tol if any(method.is_ridge for method in choice.path.methods) else None,
        )

    def _store(self, choice: Choice) -> None:
        stage, k, newest = self._newest, self.problem.k, len(self._passed) - 1
        taken = choice.rows == newest
        self._stored[taken] = newest
        np.copyto(self._models.coefficients, stage.coefficients[:, -k:], where=taken[:, None])
        np.copyto(self._models.intercepts, stage.intercepts[-k:], where=taken)
        predictions = stage.predictions.reshape(self._predictions.shape)
        np.copyto(self._predictions, predictions, where=taken[-1])

    def _walked_stages(self) -> Generator[Stage, None, None]:
        grid = self._grid
        for method, rows in grid.curves.items():
            walk = self._ridge if method.is_ridge else self._iterate
            for row, stage in zip(rows, walk(method, grid.value[rows]), strict=False):
                if short := stage.value != grid.value[row] or stage.solver_error.any():
                    self._limit = "max_products"
                    grid.lengths[grid.curve[row]] += 1  # so that this is not taken for its end
                if row == rows[0] or stage.value != grid.value[row - 1]:
                    self._record(row, method, stage)
                    yield stage
                if short:
                    break

    def _record(self, row: int, method: Method, stage: Stage) -> None:
        grid, problem, k = self._grid, self.problem, self.problem.k
        grid.value[row], total = stage.value, problem.folds[-1].total_weight
        grid.time[row] = method.effective_time(grid.value[[row]], grid.step, total)[0]
        grid.training_error[row] = stage.training_error[-k:]
        grid.kept_error[row] = grid.solver_error[row] = stage.solver_error.reshape(-1, k).max(
            axis=0
        )
        for place, f in enumerate(problem.judged):
            fold = problem.folds[f]
            predictions = stage.predictions[None, fold.held_out, f * k : (f + 1) * k]
            squared, score = held_out_errors(problem, fold, predictions)
            grid.squared_error[row] += squared[0] / len(problem.judged)
            misses = abs(predictions - problem.Y[fold.held_out])
            grid.absolute_error[row] += held_out_mean(fold, misses)[0] / len(problem.judged)
            grid.fold_errors[row, place] = score[0]
        if problem.K.is_dropped:
            coefficients = problem.K.basis_coefficients(stage.coefficients[:, -k:].copy())
            self._stages.append((coefficients, stage.intercepts[-k:]))
        self._passed.append(row)

    def _iterate(self, method: Method, iterations: Floats) -> Iterator[Stage]:
        assert method.schedule is not None
        problem = self.problem
        loss, steps = problem.loss.native(problem.scale), np.repeat(self._steps, problem.k)
        run = _core.Recursion(
            self._K,
            method.schedule,
            loss,
            self._Y,
            self._P,
            problem.intercepts.ravel(),
            steps,
            problem.is_free / problem.loss.curvature,
        )
        for wanted in iterations:
            while count := int(
                min(wanted - run.iteration, problem.budget.left, constants.WALK_STRIDE)
            ):
                run.advance(count)
                problem.budget.spend(count)
            yield Stage(
                run.iteration,
                run.coefficients(),
                run.intercepts(),
                run.predictions(),
                run.training_loss(),
                0 * steps,
            )

    def _ridge(self, method: Method, alphas: Floats) -> Iterator[Stage]:
        problem = self.problem
        intercepts = problem.intercepts.ravel()
        totals = np.repeat([fold.total_weight for fold in problem.folds], problem.k)
        tolerances = self._tol * np.tile(problem.spread, len(problem.folds))
        for alpha in alphas:
            most = int(min(problem.budget.left, constants.CG_PRODUCTS_PER_ROW * (problem.n + 10)))
            solution = _core.solve_ridge(
                self._K,
                self._Y - intercepts,
                self._P,
                alpha / totals,
                tolerances,
                most,
                problem.is_free,
            )
            problem.budget.spend(solution.products)
            predictions = solution.fitted + intercepts
            errors = (self._P * (self._Y - predictions[: problem.n]) ** 2).sum(axis=0)
            left = np.where(solution.residuals > tolerances, solution.residuals, 0)
            yield Stage(
                alpha,
                solution.coefficients,
                intercepts + solution.shifts,
                predictions,
                errors,
                left,
            )


def _refuse_endless_work(problem: Problem, rule: Rule, vectors: int) -> None:
    most = constants.MOST_WALKED_ITERATIONS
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
    if size > constants.UNCHECKED_BYTES:
        purpose = f"A walk with {problem.kept} folds and {problem.k} target(s)"
        _system.require_memory(size, purpose, "use fewer folds or targets")
