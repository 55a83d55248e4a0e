"""One fit of the same rows and folds, with whichever kernel is being tried."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from .._cuda.matrix import DeviceMatrix
from .._dask.shares import SharedMatrix
from .._kernels import Kernel
from .._losses import Loss
from .._matrices import ExactMatrix, KernelMatrix
from .._select.constants import POSSIBLE_GAIN
from .._select.problem import Budget, Fold, Lessons, Problem
from .._select.result import Result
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
        """In float64 if float32 cuts it short of a better model."""
        points = [measured_from(self.origin, own) for own in (self.X, self.X_val)]
        result = self._attempt(kernel, lessons, *points)
        is_single = result.choice.path.problem.K.single_precision and not kernel.is_precomputed
        if is_single and result.outruns_precision and self.budget.left >= 2:
            points = [None if own is None else own.astype(float) for own in points]
            wide, errors = self._attempt(kernel, lessons, *points), result.choice.errors
            gains = wide.choice.errors < errors - POSSIBLE_GAIN * abs(errors)
            if gains.any() or not self.settings.rule.validates:
                return wide
        return result

    def _attempt(self, kernel: Kernel, lessons: Lessons, X: Points, X_val: Points) -> Result:
        settings = self.settings
        with ExitStack() as held:
            K: KernelMatrix
            if self.sketch is not None:
                weights = self.folds[-1].row_weights
                K = SketchedMatrix(
                    self.sketch.feature_map(kernel, X, weights, settings.seed), X, X_val
                )
            elif settings.backend == "cuda":
                K = DeviceMatrix(kernel, X, X_val, settings.storage, held=held)
            elif settings.backend == "dask":
                K = SharedMatrix(kernel, X, X_val, settings.storage, held=held)
            else:
                K = ExactMatrix(kernel, X, X_val, settings.storage)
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

    def _solve(self, problem: Problem) -> Result:
        """Folds stand in for GCV where the rows do not suit it: see leverage.py."""
        rule, weights = self.settings.rule, self.folds[-1].row_weights
        run = partial(solve, wanted=self.settings.solver, tol=self.settings.tol)
        if not rests_on_gcv(rule):
            return run(problem, rule)
        Y, is_classes = self.targets[: problem.n], self.score.joint
        first = originals(self.X, Y, weights) if self.copies else None
        if not is_classes and are_even(weights, first):
            result = run(problem, rule)
            if not found_no_minimum(result):
                return result
        labels = Y.argmax(axis=1) if Y.shape[1] > 1 else Y[:, 0]
        splitting = Splitting(None, self.X, labels, weights, None, is_classes, problem.seed, first)
        return solve_on_folds(run, problem, rule, [] if problem.judged else splitting.folds)
