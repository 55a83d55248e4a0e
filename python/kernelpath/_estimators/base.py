"""What the regressor and the classifier share: fitting a real function, and evaluating it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._kernels import Kernel
from .._losses import Loss, SquaredLoss
from .._paths.problem import Budget, Fit
from .._paths.scores import Score
from .._sketches.choice import Sketch
from .._sketches.groups import groupings
from .._typing import AnyArray, Floats, Points
from .._validation import check_choice
from .bandwidth import scale_gamma
from .folds import Splits, cross_validation_splits, fold_fits
from .inputs import WITHOUT_BANDWIDTH, CheckedEstimator
from .report import fitted_choices, path_record
from .settings import Settings
from .sketched import PassesTraining, SketchedBasis, SumsTraining
from .stages import Recipe, stage_coefficients
from .training import Solved, Training


class KernelModel(CheckedEstimator):
    """f(x) = intercept + sum_i c_i k(x_i, x), with a column of c for each target."""

    kernel: Any
    dual_coef_: Floats
    intercept_: Any
    gamma_: Any
    n_components: Any
    centers: Any
    _recipe: dict[str, Any]

    @property
    def _sketch(self) -> dict[str, Any] | None:
        return self._recipe.get("sketch")

    @property
    def _wants_sketch(self) -> bool:
        return self.n_components is not None or self.centers is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _check_validation_points(self, X_val: Any, y_val: Any) -> Points | None:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        if X_val is None:
            return None
        return self._check_new_points(X_val, "X_val", in_blocks=self._wants_sketch)

    def _fit_function(
        self,
        X: Points,
        X_val: Points | None,
        targets: Floats,
        weights: Floats,
        *,
        split_on: AnyArray,
        groups: Any,
        loss: Loss,
        score: Score,
        validation_weights: Floats | None = None,
    ) -> Solved:
        """Fit `targets`, 1-D or 2-D, whose training rows are followed by the validation rows."""
        given, n = self.get_params(deep=False), len(weights)
        columns = targets.reshape(len(targets), -1)
        settings = Settings.checked(given, loss, 1 if score.joint else columns.shape[1])
        kernel = self._starting_kernel(given, X, weights)
        sketch = Sketch.checked(
            self.n_components, given["sketch"], self.centers, kernel.function, X.shape[1]
        )
        storage = check_choice(given["storage"], "storage", ("auto", "free", "cached"))
        if sketch is not None and storage == "cached":
            raise ValueError('storage="cached" holds the exact Gram matrix, and a sketch has none')
        if settings.searches_gamma and (callable(self.kernel) or self.kernel in WITHOUT_BANDWIDTH):
            raise ValueError(
                f'gamma="cv" has nothing to search: kernel={self.kernel!r} has no gamma'
            )

        fits = [Fit(weights)]
        splits: Splits = ()
        if X_val is not None:
            rows = np.arange(n, len(targets))
            shares = np.ones(len(rows)) if validation_weights is None else validation_weights
            fits = [Fit(weights, rows, shares)]
        elif settings.validates:
            options: dict[str, Any] = {"stratify": score.joint, "seed": settings.seed}
            splits = cross_validation_splits(given["cv"], X, split_on, weights, groups, **options)

        kind: Callable[..., Training] = Training
        if sketch is not None and isinstance(loss, SquaredLoss):
            kind = partial(SumsTraining, sketch=sketch, passes=groupings(splits, n))
        else:
            fits = fold_fits(splits, weights) + fits
            kind = kind if sketch is None else partial(PassesTraining, sketch=sketch)

        with _budget(settings.max_products, given["verbose"]) as budget:
            training = kind(settings, X, X_val, columns, fits, loss, score, storage, budget)
            solve = training.solve_over_gamma if settings.searches_gamma else training.solve
            solved = solve(kernel)
        self._keep(training, solved, flat=targets.ndim == 1)
        if solved.outcome.warning:
            warnings.warn(solved.outcome.warning, ConvergenceWarning, stacklevel=3)
        return solved

    def _starting_kernel(self, given: dict[str, Any], X: Points, weights: Floats) -> Kernel:
        gamma = given["gamma"]
        if isinstance(gamma, str):
            unused = callable(self.kernel) or self.kernel in WITHOUT_BANDWIDTH
            gamma = 1.0 if unused else scale_gamma(X, weights)
        return Kernel.checked(self.kernel, gamma, given["degree"], given["coef0"], X.shape[1])

    def _keep(self, training: Training, solved: Solved, *, flat: bool) -> None:
        kernel, problem, outcome, sketch = solved
        single = flat or training.score.joint
        coefficients = problem.unscaled(outcome.coefficients[0])
        intercept = problem.intercepts[-1] * problem.scale
        self.dual_coef_ = coefficients[:, 0] if flat else coefficients
        self.intercept_ = float(intercept[0]) if flat else intercept
        one_gamma = np.ndim(vars(self)["gamma"]) == 0
        self.gamma_ = float(kernel.gamma[0]) if one_gamma else kernel.gamma
        self.step_ = outcome.step
        self.n_products_ = training.budget.used
        self.path_ = path_record(outcome, problem, training.score, training.settings.rule, single)
        self.__dict__.update(fitted_choices(outcome, single))

        # Predictions must not depend on arguments that are changed after the fit.
        self._formula = {"kernel": kernel.function, "degree": kernel.degree, "coef0": kernel.coef0}
        if sketch is not None:  # the rows are not kept, so the stages cannot wait
            self.X_fit_ = sketch.centres
            self._recipe = {"loss": training.loss.plain(), "sketch": sketch.description}
            self._stages: Floats | None = problem.unscaled(sketch.stages)
            return
        self.X_fit_ = None if kernel.is_precomputed else training.X
        self._recipe = Recipe.of(training, outcome).plain()
        self._stages = None
        if kernel.is_precomputed:  # the matrix is not kept, so the stages cannot wait
            self._stages = self._stage_coefficients(kernel, training.X)

    def _fitted_kernel(self) -> Kernel:
        return Kernel.checked(**self._formula, gamma=self.gamma_, features=self.n_features_in_)

    def _stage_coefficients(self, kernel: Kernel, X: Points) -> Floats:
        stages = stage_coefficients(Recipe(**self._recipe), self.path_, kernel, X)
        stages[self.path_.best_index, :, np.arange(stages.shape[2])] = self.dual_coef_.T
        return stages

    def _evaluator(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._sketch is not None:
            X = self._check_new_points(X, in_blocks=True)
            return SketchedBasis(self._sketch, self._fitted_kernel(), self.X_fit_, X)
        columns = () if self.X_fit_ is None else self.X_fit_
        return self._fitted_kernel().operator(self._check_new_points(X), columns)

    def _function_values(self, X: Any) -> Floats:
        K = self._evaluator(X)
        values = K.apply(self.dual_coef_.reshape(len(self.dual_coef_), -1)) + self.intercept_
        return np.asarray(values[:, 0] if self.dual_coef_.ndim == 1 else values)

    def _staged_function_values(self, X: Any) -> Iterator[Floats]:
        K, stages = self._evaluator(X), self._stages
        if stages is None:
            stages = self._stage_coefficients(self._fitted_kernel(), self.X_fit_)
        # Several stages share a product, within about 100 MB of predictions.
        k = stages.shape[2]
        together = int(np.clip(1e7 / (K.rows * k), 1, 64))
        for first in range(0, len(stages), together):
            block = K.apply(np.hstack(list(stages[first : first + together])))
            for values in np.hsplit(block, block.shape[1] // k):
                values = values + self.intercept_
                yield values[:, 0] if self.dual_coef_.ndim == 1 else values


@contextmanager
def _budget(limit: float, verbose: Any) -> Iterator[Budget]:
    if not verbose:
        yield Budget(limit)
        return
    with tqdm(desc="kernelpath", unit=" products") as bar:
        yield Budget(limit, bar.update)
