"""solver="krylov" for one given alpha: conjugate gradients, which landmarks precondition.

Its float32 products are refined: now and then one in float64 gives the true residuals.
"""

from dataclasses import replace

import numpy as np

from .. import _core, _system
from .._caching import entry_cost
from .._matrices import CHEAP_ENTRY, ExactMatrix
from .._select.accuracy import TIGHT_TOLERANCE, Accuracy, is_small
from .._select.judge import Choice
from .._select.loop import GaveUp
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Models, Result
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .._select.scores import held_out_errors
from .._typing import Floats
from .costs import product
from .landmark_costs import MOST_LANDMARKS
from .subspace_run import EXPLAINED, grow_or_give_up

# More targets speed each other up in a block of Lanczos, or share a Cholesky factor.
MOST_TARGETS = 8
FIRST_LANDMARKS, LANDMARK_GROWTH = 96, 1.4
# The top eigenvalue of what the landmarks miss is about this many times what the latest explained.
MISSED_FACTOR = 2
# Costs in multiply-adds of a matrix product: the factor and its moments over n m^2, and a step's
# passes over the factor over n m, which are bound by memory until there are more targets.
SETUP_COST, PASS_COST = 2, 16
# Float32 products lower the residuals to this share before they are refined. They are given up if
# the true ones have not fallen to the second.
REFINED_SHARE, LEAST_PROGRESS = 3e-3, 0.25
# The products that real data take, and the multiple of the expected ones at which it gives up.
TYPICAL_PRODUCTS, PATIENCE = 15, 10


class PreconditionedSolver:
    name = "krylov"
    _limit: str | None = None

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        K = problem.K
        is_one_ridge = isinstance(rule, Given) and rule.is_all_ridge and np.ptp(rule.values) == 0
        is_plain = len(problem.folds) == 1 and problem.is_least_squares and not problem.is_free
        has_landmarks = isinstance(K, ExactMatrix) and not K.kernel.is_linear and K.speed <= 1
        is_tall = problem.k <= MOST_TARGETS and not is_small(problem)
        return bool(is_one_ridge and is_plain and has_landmarks and is_tall)

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None, single: bool) -> float:
        """The landmarks take about as long as the products."""
        return 2 * TYPICAL_PRODUCTS * product(problem)

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        K, (fold,) = problem.K, problem.folds
        assert isinstance(K, ExactMatrix)
        assert isinstance(rule, Given)
        exact = K if problem.unrounded is None else problem.unrounded
        self.problem, self._tol = problem, tol or TIGHT_TOLERANCE[exact.single_precision]
        self.accuracy = Accuracy(self._tol)

        submatrices, diagonal = K.training_submatrices()
        self._factor = K.factor(submatrices)
        self._ridge = float(rule.values.max()) / fold.total_weight
        floor = EXPLAINED[K.single_precision]
        self._landmarks = _core.Landmarks(submatrices, self._factor, diagonal, fold.p, floor)
        self._generator = np.random.default_rng(problem.seed)
        self._grow(FIRST_LANDMARKS)
        moments = self._factor.moments(np.arange(problem.n), fold.p)
        top = problem.resolved_top(float(np.linalg.eigvalsh(moments).max(initial=0)))
        if self._ridge * problem.longest_time(top) < 1 or not self._ridge < np.inf:
            raise GaveUp(f"alpha is beyond what its steps resolve in {K.precision}")
        most = PATIENCE * self._add_landmarks()

        self._run = run = _core.Preconditioned(
            self._factor, fold.p, problem.centred(0), self._ridge
        )
        products = K.for_few_products().operator(problem.k)
        refining = products if exact is K else replace(exact, storage="free").operator(problem.k)
        errors, predictions = self._solve(products, refining, most)

        self._path = path = rule.candidates(problem, problem.step_of(0, top), top, np.inf)
        self._models = Models(run.coefficients()[None], problem.intercepts)
        path.kept_error[:] = path.solver_error[:] = errors
        path.training_error[:] = fold.p @ np.square(problem.Y - predictions)[: problem.n]
        self._held_out = [(fold, predictions[fold.held_out]) for _ in problem.judged]
        for _, own in self._held_out:
            path.squared_error[:], _, path.fold_errors[:, 0] = held_out_errors(
                problem, fold, own[None]
            )

    def _grow(self, count: int) -> float:
        """How much of the trace each new landmark explains."""
        p, rank = self.problem.folds[0].p, self._factor.rank
        before = p @ self._landmarks.unexplained
        grow_or_give_up(self._landmarks, count, self._generator)
        return max(float(before - p @ self._landmarks.unexplained), 0) / (count - rank)

    def _add_landmarks(self) -> float:
        """While they save more than they cost. Returns the products to expect."""
        problem, n, single = self.problem, self.problem.n, self.problem.K.single_precision
        room = _system.MEMORY_SHARE * _system.available_memory() / (8 * (n + 2 * MOST_LANDMARKS))
        most = min(int(room), MOST_LANDMARKS, n // 2)

        def steps(explained: float) -> float:  # from the condition number
            return float(
                np.log(2 / self._tol) / 2 * (1 + MISSED_FACTOR * explained / self._ridge) ** 0.5
            )

        def cost(rank: int, explained: float) -> float:
            return SETUP_COST * n * rank**2 + steps(explained) * _step_cost(problem, rank, single)

        rank = 2 * FIRST_LANDMARKS
        explained, fall = self._grow(rank), 0.5
        while (more := int(LANDMARK_GROWTH * rank)) < most:
            if not explained or cost(more, fall * explained) > cost(rank, explained):
                break
            rank, last, explained = more, explained, self._grow(more)
            fall = explained / last
        return steps(explained)

    def _solve(
        self, K: _core.Operator, exact: _core.Operator, most: float
    ) -> tuple[Floats, Floats]:
        """The errors that are left, and the predictions on all the rows of K."""
        run, problem, budget = self._run, self.problem, self.problem.budget
        limits, last = self._tol * problem.spread, budget.used + most
        while True:
            start = run.residuals()
            aims = limits if exact is K else np.maximum(limits / 2, REFINED_SHARE * start)
            while ((errors := run.residuals()) > aims).any() and budget.left > 1:
                if not run.advance(K) or budget.used > last:
                    raise GaveUp("rounding, or an indefinite matrix, stalled its steps")
                budget.spend(1)
                budget.report_excess(float((errors / (limits + 1e-300)).max()), is_kept=True)
            predictions = run.restart(exact) + problem.intercepts
            budget.spend(1)
            # No solver's error counts the rounding of the model's own K.
            errors = errors if exact is K else run.residuals()
            if (errors <= limits).all():
                return errors, predictions
            if budget.left < 2:
                self._limit = "max_products"
                return errors, predictions
            if (errors > np.maximum(LEAST_PROGRESS * start, limits)).any():
                raise GaveUp("its float32 products were too rough to refine")

    def path(self) -> Path:
        return self._path

    def refine(self, choice: Choice) -> bool:
        return False

    def result(self, choice: Choice) -> Result:
        models = Models(*(own.repeat(len(choice.rows), axis=0) for own in self._models))
        stages = self._models if self.problem.K.is_dropped else None
        found = Result(self.name, choice, models, self._held_out, stages, self._limit, self._tol)
        return replace(found, landmarks=self._factor.rank)


def _step_cost(problem: Problem, rank: int, single: bool) -> float:
    """In multiply-adds."""
    assert isinstance(problem.K, ExactMatrix)
    K, n, k = problem.K, problem.n, problem.k
    entries = min(entry_cost(K.kernel, K.X, "free"), CHEAP_ENTRY)  # or else they are cached
    return float(n**2 * (entries + k) / (1 + single) + n * rank * (PASS_COST + 2 * k))
