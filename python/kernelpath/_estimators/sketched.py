"""Fits on a sketch, and what a fitted estimator keeps of one."""

from dataclasses import dataclass
from typing import Any

from .. import _core
from .._kernels import Kernel
from .._paths.accuracy import Accuracy
from .._paths.problem import Budget, Problem
from .._paths.scores import Score
from .._paths.search import Search
from .._sketches.blocks import apply_by_blocks
from .._sketches.choice import Sketch
from .._sketches.features import FeatureMap, Fourier, Nystroem
from .._sketches.groups import Grouping
from .._sketches.operator import SketchedGram
from .._sketches.paths import ReducedProblem, choose_reduced, follow_reduced
from .._sketches.reduction import Data, Reduction, reduce_rows
from .._typing import Floats, Points, Rows
from .settings import Settings
from .training import SketchedModel, Solved, Training

# Nothing is approximate on sums, so this only says what error is too small to improve.
_ON_SUMS = Accuracy(1e-8)


def solve_reduced(
    kernel: Kernel, reduction: Reduction, settings: Settings, score: Score, budget: Budget
) -> Solved:
    """The least-squares fit, with no access to the rows. A reduction counts as one product."""
    problem = ReducedProblem(
        reduction, step=settings.step, fit_intercept=settings.fit_intercept, budget=budget
    )
    budget.spend(1)
    if settings.rule is not None:
        path = choose_reduced(
            Search(problem, settings.methods, settings.rule, score, _ON_SUMS, _ON_SUMS.patience)
        )
    else:
        assert settings.request is not None
        path = follow_reduced(problem, settings.request, score)
    problem.release()
    return Solved(kernel, problem, path.outcome, _kept(reduction.features, path.stages))


@dataclass(frozen=True)
class SumsTraining(Training):
    """The squared loss, in one pass. The folds are in `passes`, so `fits` has only the last fit."""

    sketch: Sketch
    passes: list[Grouping]

    def solve(self, kernel: Kernel) -> Solved:
        settings, (fit,) = self.settings, self.fits
        n, validation = len(fit.weights), None
        if self.X_val is not None:
            validation = Data(self.X_val, self.targets[n:], fit.held_out_weights)
        reduction = reduce_rows(
            self.sketch.feature_map(kernel, self.X, fit.weights, settings.seed),
            Data(self.X, self.targets[:n], fit.weights),
            validation,
            self.passes,
            fit_intercept=settings.fit_intercept,
            classes=self.score.joint,
            seed=settings.seed,
        )
        return solve_reduced(kernel, reduction, settings, self.score, self.budget)


@dataclass(frozen=True)
class PassesTraining(Training):
    """Any other loss, by the recursion on the sketched Gram matrix."""

    sketch: Sketch

    def solve(self, kernel: Kernel) -> Solved:
        features = self.sketch.feature_map(
            kernel, self.X, self.fits[-1].weights, self.settings.seed
        )
        gram = SketchedGram(features, self.X, self.X_val)
        problem = Problem(
            gram.operator(), diagonal=gram.diagonal, on_stage=gram.keep_stage, **self.problem_fields
        )
        outcome, stages = gram.finished(self.run(problem))
        return Solved(kernel, problem, outcome, _kept(features, stages))


def _kept(features: FeatureMap, stages: Floats) -> SketchedModel:
    if isinstance(features, Nystroem):
        return SketchedModel({"name": "nystroem"}, features.centres, stages)
    assert isinstance(features, Fourier)
    return SketchedModel(features.plain(), None, stages)


class SketchedBasis:
    """A fitted sketch's basis at some rows, which are read a block at a time."""

    def __init__(self, sketch: dict[str, Any], kernel: Kernel, centres: Points, X: Rows) -> None:
        self._sketch, self._kernel, self._centres, self._X = sketch, kernel, centres, X
        self.rows: int = X.shape[0]

    def apply(self, V: Floats) -> Floats:
        return apply_by_blocks(self._block, self._X, V)

    def _block(self, X: Points) -> _core.Gram:
        if self._sketch["name"] == "nystroem":
            return self._kernel.operator(X, self._centres)
        return Fourier.from_plain(self._sketch).basis(X)
