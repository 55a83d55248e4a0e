"""One fit of the same rows and folds, with whichever kernel is being tried."""

import sys
from dataclasses import dataclass, field
from functools import cache, partial

from sklearn.utils import Bunch
from tqdm.auto import tqdm

from .._cuda.matrix import DeviceMatrix
from .._dask.shares import SharedMatrix
from .._data import Data
from .._kernels import Kernel
from .._matrices import ExactMatrix, KernelMatrix
from .._methods import Method
from .._models.expansions import measured_from
from .._neighbours.choice import LocalMatrix
from .._select.problem import Budget, Fold, Lessons, Outcome, Problem
from .._select.rules.validation import LikelyValidation
from .._sketches.matrix import SketchedMatrix
from .._solvers import solve
from .._tune.gamma import Solved
from .._typing import Floats
from .leverage import rests_on_gcv, solve_by_gcv
from .spec import Spec

_MATRICES = {"cpu": ExactMatrix, "cuda": DeviceMatrix, "dask": SharedMatrix}


@dataclass(frozen=True)
class Fitter:
    data: Data
    spec: Spec
    folds: list[Fold]
    origin: Floats | None
    budget: Budget
    attempts: list[Bunch] = field(default_factory=list)  # of all the kernels so far

    def __call__(self, kernel: Kernel, lessons: Lessons) -> Solved:
        data, spec = self.data, self.spec
        self.budget.on_outcome = partial(_record, self.attempts, kernel, spec.verbose)
        chooses = spec.validates or spec.rule.searches
        problem = Problem(
            self._matrix(kernel),
            data.targets.columns,
            self.folds,
            spec.step,
            spec.fit_intercept,
            spec.loss,
            spec.score,
            self.budget,
            spec.seed,
            spec.splitting.copies if chooses and data.X_val is None else 0,
            lessons,
            is_clustered=cache(partial(spec.splitting.is_clustered, data.X)),
        )
        run = partial(solve, wanted=spec.solver, tol=spec.tol)
        if rests_on_gcv(spec.rule):
            return Solved(kernel, *solve_by_gcv(run, problem, spec.rule, spec.splitting))
        rule = spec.rule
        if lessons.likelihood is not None and spec.heeds_likelihood:
            rule = LikelyValidation([Method("ridge")], likelihood=lessons.likelihood)
        return Solved(kernel, problem, run(problem, rule))

    def _matrix(self, kernel: Kernel) -> KernelMatrix:
        spec = self.spec
        X, X_val = (measured_from(self.origin, own) for own in (self.data.X, self.data.X_val))
        if spec.neighbourhood is not None:
            is_random = spec.splitting.is_random or spec.splitting.leaves_one_out
            return LocalMatrix(
                kernel, X, X_val, spec.neighbourhood, is_random, spec.splitting.originals
            )
        if spec.sketch is None:
            return _MATRICES[spec.backend](kernel, X, X_val, spec.storage)
        features = spec.sketch.feature_map(kernel, X, self.data.targets.weights, spec.seed)
        return SketchedMatrix(features, X, X_val)


def _record(attempts: list[Bunch], kernel: Kernel, verbose: bool, outcome: Outcome) -> None:
    """No method: the budget holds it, and a cycle would keep X alive after the fit."""
    name = kernel.function if isinstance(kernel.function, str) else "callable"
    gamma = float(kernel.gamma.mean())
    attempts.append(Bunch(kernel=name, gamma=gamma, **outcome._asdict()))
    if verbose:
        solver, precision, products, seconds, reason = outcome
        work = f"{solver} in {precision}, {products} products in {seconds:.3g} s"
        tqdm.write(f"{name}, gamma {gamma:.3g}: {work}: {reason}", sys.stderr)
