"""One fit of the same rows and folds, with whichever kernel is being tried."""

from dataclasses import dataclass

from .._cuda.matrix import DeviceMatrix
from .._dask.shares import SharedMatrix
from .._kernels import Kernel
from .._losses import Loss
from .._matrices import ExactMatrix, KernelMatrix
from .._select.problem import Budget, Fold, Lessons, Problem
from .._select.result import Result
from .._select.rules.rule import Rule
from .._select.scores import Score
from .._sketches.choice import Sketch
from .._sketches.matrix import SketchedMatrix
from .._solvers import solve
from .._typing import Floats, Points
from .copies import originals
from .folds import Splitting
from .intercept import measured_from
from .leverage import are_even, found_no_minimum, rests_on_gcv, solve_on_folds
from .settings import Settings


@dataclass(frozen=True, kw_only=True)
class Fitted(Result):
    problem: Problem


def problem_of(result: Result) -> Problem:
    assert isinstance(result, Fitted)
    return result.problem


@dataclass(frozen=True)
class Fitter:
    X: Points
    X_val: Points | None
    origin: Floats | None
    targets: Floats
    folds: list[Fold]
    copies: int
    settings: Settings
    sketch: Sketch | None
    loss: Loss
    score: Score
    budget: Budget

    def __call__(self, kernel: Kernel, lessons: Lessons) -> Result:
        X, X_val = (measured_from(self.origin, own) for own in (self.X, self.X_val))
        settings = self.settings
        K: KernelMatrix
        if self.sketch is not None:
            weights = self.folds[-1].row_weights
            K = SketchedMatrix(self.sketch.feature_map(kernel, X, weights, settings.seed), X, X_val)
        else:
            kind = {"cuda": DeviceMatrix, "dask": SharedMatrix}.get(settings.backend, ExactMatrix)
            K = kind(kernel, X, X_val, settings.storage)
        problem = Problem(
            K,
            self.targets,
            self.folds,
            settings.step,
            settings.fit_intercept,
            self.loss,
            self.score,
            self.budget,
            settings.seed,
            self.copies,
            lessons,
        )
        return self._solve(problem)

    def _run(self, problem: Problem, rule: Rule) -> Result:
        result = solve(problem, rule, self.settings.solver, self.settings.tol)
        return Fitted(**vars(result), problem=problem)

    def _solve(self, problem: Problem) -> Result:
        """Folds stand in for GCV where the rows do not suit it: see leverage.py."""
        rule, weights, run = self.settings.rule, self.folds[-1].row_weights, self._run
        if not rests_on_gcv(rule):
            return run(problem, rule)
        Y, is_classes = self.targets[: problem.n], self.score.joint
        first = originals(self.X, Y, weights) if self.copies else None
        if not is_classes and are_even(weights, first):
            result = run(problem, rule)
            if not found_no_minimum(result, problem):
                return result
        labels = Y.argmax(axis=1) if Y.shape[1] > 1 else Y[:, 0]
        splitting = Splitting(None, self.X, labels, weights, None, is_classes, problem.seed, first)
        return solve_on_folds(run, problem, rule, [] if problem.judged else splitting.folds)
