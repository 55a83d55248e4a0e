"""solver="newton": ridge with another loss, by Newton steps along a falling alpha."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import _core, _system
from .._methods import Method
from .._select import constants
from .._select.accuracy import Accuracy
from .._select.judge import Choice
from .._select.path import Path
from .._select.problem import Problem
from .._select.result import Models, Result
from .._select.rules.rule import Rule
from .._typing import Floats
from .recursion import RecursionSolver, Stage, needs_newton

# Landmarks make the first alphas cheap on any spectrum, so a search takes each for a steep one
# until it has spent this many products. Generated clusters showed their second descent within 250.
_FAR_LOOK_PRODUCTS = 300
# A rounded K has negative eigenvalues, along which the objective has no minimum, so the steps may
# never end. A search on one gives each alpha this many products, and its path ends where they fail.
_ROUNDED_PRODUCTS = 100
# A row is no landmark once it has under this many of those eigenvalues left. That is about a
# hundred times the rounding of an entry.
_LEAST_PIVOT_DEFECTS = 1000


class NewtonSolver(RecursionSolver):
    """A walk down the alphas. Landmarks precondition its steps, and grow as those get longer."""

    name = "newton"
    vectors = constants.NEWTON_VECTORS

    @staticmethod
    def cost(problem: Problem, rule: Rule, tol: float | None) -> float:
        return 0 if needs_newton(problem.loss, rule) else np.inf

    def __init__(self, problem: Problem, rule: Rule, tol: float | None) -> None:
        self.problem, self._rule, self._loss = problem, rule, problem.loss.native(problem.scale)
        tight = tol or constants.TIGHT_TOLERANCE[problem.K.single_precision]
        self._tight = min(tight, constants.NEWTON_TOLERANCE)
        self._is_quick = rule.searches and tol is None
        self._errors: list[Floats] = []
        self._generator = np.random.default_rng(problem.seed)

        submatrices, self._diagonal = problem.K.training_submatrices()
        is_rough = problem.K.single_precision or problem.K.is_sketched
        p = problem.folds[-1].p
        defect = problem.K.defect(p, problem.seed) / float(p @ self._diagonal or 1)
        floor = _LEAST_PIVOT_DEFECTS * defect
        self._is_rounded = floor > constants.EXPLAINED[is_rough]
        self._factor = _core.host_factor(submatrices, problem.K.single_precision)
        self._landmarks = _core.Landmarks(
            submatrices,
            self._factor,
            self._diagonal,
            p,
            max(constants.EXPLAINED[is_rough], floor),
        )
        self._wanted = 0
        self._grow(constants.LEAST_LANDMARKS)
        super().__init__(problem, rule, tol)

    def _grow(self, count: int) -> None:
        self._wanted = count
        try:
            self._landmarks.grow(count, self._generator.random)
        except ValueError:  # their pivots magnify the rounding, until K looks indefinite
            if not self.problem.K.may_be_rounded:
                raise
            self._is_rounded = True

    def _patience(self, accuracy: Accuracy) -> Accuracy:
        return replace(accuracy, directions=constants.MANY_DIRECTIONS)

    def refine(self, choice: Choice) -> bool:
        length, goes_on = self._grid.lengths[0], super().refine(choice)
        if self.problem.budget.used - self._start > _FAR_LOOK_PRODUCTS:
            self.accuracy = replace(self.accuracy, directions=constants.DIRECTIONS)
        return goes_on or bool(self._grid.lengths[0] < length)  # a path that was cut is judged anew

    def _top_eigenvalues(self) -> list[float]:
        """Where it only places the grid, the landmarks' serves, and takes no product."""
        if not self._rule.is_all_ridge:
            return super()._top_eigenvalues()
        problem, p = self.problem, self.problem.folds[-1].p
        moments = self._factor.moments(np.arange(problem.n), p)
        top = np.linalg.eigvalsh(moments).max(initial=(p * self._diagonal).max())
        return [problem.resolved_top(float(top))] * len(problem.folds)

    def _candidates(self, rule: Rule, top: float, longest: float) -> Path:
        if not rule.searches:
            return super()._candidates(rule, top, longest)
        times = self._times(top, longest, constants.NEWTON_RATIO)
        grids = {rule.methods[0]: self.problem.folds[-1].total_weight / times}
        return Path.blank(self.problem, self._steps[-1], top, grids)

    def _times(self, top: float, last: float, ratio: float) -> Floats:
        first = constants.FIRST_NEWTON_STEPS / (self.problem.loss.curvature * top)
        return np.asarray(first * ratio ** np.arange(max(np.log(last / first) / np.log(ratio), 1)))

    def _ridge(self, method: Method, alphas: Floats) -> Iterator[Stage]:
        problem, total = self.problem, self.problem.folds[-1].total_weight
        start = np.zeros_like(self._Y), problem.intercepts.ravel()
        run = _core.Newton(
            self._K, self._factor, self._loss, self._Y, self._P, *start, problem.is_free
        )
        totals = np.repeat([fold.total_weight for fold in problem.folds], problem.k)
        if not self._rule.searches:  # from far away, Newton's steps would be short
            way = total / self._times(self._grid.top, total / alphas[0], constants.NEWTON_RATIO**2)
            for alpha in way[way > alphas[0]]:
                self._solve(run, alpha / totals, constants.NEWTON_TOLERANCE)
        for alpha in alphas:
            tolerance = constants.NEWTON_TOLERANCE if self._is_quick else self._tight
            left = self._solve(run, alpha / totals, tolerance)
            if run.running and self._may_stall and self._passed and problem.budget.left > 0:
                self._grid.lengths[0] = len(self._passed)
                return
            self._errors.append(run.errors().reshape(-1, problem.k).max(axis=0))
            yield Stage(
                alpha,
                run.coefficients(),
                run.intercepts(),
                run.predictions(),
                run.training_loss(),
                left,
            )

    @property
    def _may_stall(self) -> bool:
        return self._is_rounded and self._rule.searches

    def _solve(self, run: _core.Newton, lambdas: Floats, tolerance: float) -> Floats:
        """The errors that a limit on the products has left, which are otherwise 0."""
        problem, budget, products = self.problem, self.problem.budget, 0
        run.aim(lambdas, tolerance, self._grid.top)
        most = budget.left if budget.left < np.inf else constants.MOST_NEWTON_PRODUCTS
        # A step's factorisations may cost a share of its products.
        steps = np.log(tolerance) / np.log(constants.NEWTON_TOLERANCE)
        each = problem.n * (1 + min(problem.K.entry_cost, 10) / len(lambdas))
        while run.running and products < most:
            if self._may_stall and products >= _ROUNDED_PRODUCTS:
                break
            run.advance()
            budget.spend(1)
            products += 1
            count = np.sqrt(constants.NEWTON_FACTOR_SHARE * each * products / steps)
            if count > constants.NEWTON_GROWTH * self._wanted:
                room = constants.MEMORY_SHARE * _system.available_memory() / (16 * problem.n)
                self._grow(int(min(count, self._wanted + room)))
        return np.minimum(run.errors(), 1) * run.running

    def result(self, choice: Choice) -> Result:
        result, problem = super().result(choice), self.problem
        path = result.choice.path
        if self._rule.searches:
            path = replace(path, solver_error=np.array(self._errors)[: len(path)])
            result = replace(result, choice=replace(result.choice, path=path))
        if self._is_quick and problem.n <= constants.SMALL_ROWS and problem.budget.left > 2:
            result = replace(result, models=self._polished(path.time[result.choice.best]))
        return replace(result, tol=None)

    def _polished(self, times: Floats) -> Models:
        """The kept model, to the tolerance that a small fit has with any other solver."""
        problem, k = self.problem, self.problem.k
        (coefficients,), (intercepts,) = self._models
        own = self._Y[:, -k:], self._P[:, -k:], coefficients, intercepts
        run = _core.Newton(self._K, self._factor, self._loss, *own, problem.is_free)
        problem.budget.spend(1)
        self._solve(run, 1 / times, self._tight)
        return Models(
            problem.K.basis_coefficients(run.coefficients())[None], run.intercepts()[None]
        )
