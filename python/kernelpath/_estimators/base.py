"""What the regressor and the classifier share: fitting a real function, and evaluating it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .._dask.lazy import header, map_rows
from .._dask.partitions import DaskRows
from .._kernels import Kernel
from .._losses import Loss, SquaredLoss
from .._paths.problem import Budget, Fit
from .._paths.scores import Score
from .._sketches.choice import Sketch
from .._sketches.groups import groupings
from .._sketches.partitioned import Partitioned
from .._typing import AnyArray, Floats, Points, Rows
from .._validation import check_choice, is_lazy
from .bandwidth import scale_gamma
from .folds import Splits, cross_validation_splits, fold_fits
from .inputs import WITHOUT_BANDWIDTH, CheckedEstimator
from .report import fitted_choices, path_record
from .settings import Settings
from .sketched import PassesTraining, SketchedBasis, SumsTraining
from .stages import Recipe, stage_coefficients
from .training import Solved, Training

Output = Callable[[Floats], AnyArray]  # from a function's values to what the user asked for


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

    def _check_rows(self, X: Any, held: ExitStack) -> Rows:
        """A Dask collection's partitions stay on the workers until `held` is closed."""
        if not (is_lazy(X) and self._wants_sketch):
            return self._check_training_points(X, in_blocks=self._wants_sketch)
        validate_data(self, header(X, "X"), skip_check_array=True)
        return held.enter_context(closing(DaskRows(X, "X")))

    def _check_validation_points(self, X_val: Any, y_val: Any, held: ExitStack) -> Rows | None:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        if X_val is None:
            return None
        if is_lazy(X_val) and self._wants_sketch:
            self._compare_features(header(X_val, "X_val"), "X_val")
            return held.enter_context(closing(DaskRows(X_val, "X_val")))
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
        if sketch is not None and settings.backend == "dask" and not isinstance(X, Partitioned):
            raise ValueError(
                'backend="dask" with a sketch reduces the partitions of X, and this X has none: '
                'pass a Dask array or frame, or use backend="cpu"'
            )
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

    def _basis(self) -> Callable[[Rows], Any]:
        """Maps checked rows to the operator that multiplies `dual_coef_`."""
        check_is_fitted(self)
        if self._sketch is not None:
            return partial(SketchedBasis, self._sketch, self._fitted_kernel(), self.X_fit_)
        return partial(_exact_basis, self._fitted_kernel(), self.X_fit_)

    def _evaluator(self, X: Any) -> Any:
        return self._basis()(self._check_new_points(X, in_blocks=self._sketch is not None))

    def _function_values(self, X: Any, then: Output = np.asarray) -> AnyArray:
        """then(f(X)), which is lazy if X is."""
        check_is_fitted(self)
        if is_lazy(X):
            return self._lazy_values(X, self.dual_coef_, then)
        return then(_values(self._evaluator(X), self.dual_coef_, self.intercept_))

    def _lazy_values(self, X: Any, coefficients: Floats, then: Output) -> AnyArray:
        self._compare_features(header(X, "X"), "X")
        function = partial(_values_at, self._basis(), coefficients, self.intercept_, then)
        return map_rows(function, X, like=then(np.zeros((1, *coefficients.shape[1:]))))

    def _all_stages(self) -> Floats:
        if self._stages is None:
            return self._stage_coefficients(self._fitted_kernel(), self.X_fit_)
        return self._stages

    def _staged_function_values(self, X: Any, then: Output = np.asarray) -> Iterator[AnyArray]:
        check_is_fitted(self)
        if is_lazy(X):
            for stage in self._all_stages():
                yield self._lazy_values(X, stage.reshape(self.dual_coef_.shape), then)
            return
        K, stages = self._evaluator(X), self._all_stages()
        # Several stages share a product, within about 100 MB of predictions.
        k = stages.shape[2]
        together = int(np.clip(1e7 / (K.rows * k), 1, 64))
        for first in range(0, len(stages), together):
            block = K.apply(np.hstack(list(stages[first : first + together])))
            for values in np.hsplit(block, block.shape[1] // k):
                values = values + self.intercept_
                yield then(values[:, 0] if self.dual_coef_.ndim == 1 else values)


def _exact_basis(kernel: Kernel, X_fit: Points | None, X: Points) -> Any:
    return kernel.operator(X, () if X_fit is None else X_fit)


def _values(K: Any, coefficients: Floats, intercept: Any) -> Floats:
    values = K.apply(coefficients.reshape(len(coefficients), -1)) + intercept
    return np.asarray(values[:, 0] if coefficients.ndim == 1 else values)


def _values_at(
    basis: Callable[[Rows], Any], coefficients: Floats, intercept: Any, then: Output, X: Points
) -> AnyArray:
    return then(_values(basis(X), coefficients, intercept))


@contextmanager
def _budget(limit: float, verbose: Any) -> Iterator[Budget]:
    if not verbose:
        yield Budget(limit)
        return
    with tqdm(desc="kernelpath", unit=" products") as bar:
        yield Budget(limit, bar.update)
