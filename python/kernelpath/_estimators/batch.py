"""What the regressor and the classifier share: fitting a real function."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data
from tqdm.auto import tqdm

from .._dask.lazy import header
from .._dask.partitions import DaskRows
from .._losses import Loss, SquaredLoss
from .._paths.problem import Budget, Fit
from .._paths.scores import Score
from .._sketches.choice import Sketch
from .._sketches.groups import groupings
from .._sketches.partitioned import Partitioned
from .._typing import AnyArray, Floats, Points, Rows
from .._validation import check_choice, is_lazy
from .evaluation import FittedModel
from .folds import Splits, cross_validation_splits, fold_fits
from .report import fitted_choices, path_record
from .settings import Settings
from .sketched import PassesTraining, SumsTraining
from .stages import Recipe
from .training import Solved, Training


class KernelModel(FittedModel):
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
        kernel = self._starting_kernel(X, weights)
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
        if settings.searches_gamma and not self._has_bandwidth:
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

    def _keep(self, training: Training, solved: Solved, *, flat: bool) -> None:
        kernel, problem, outcome, sketch = solved
        single = flat or training.score.joint
        coefficients = problem.unscaled(outcome.coefficients[0])
        intercept = problem.intercepts[-1] * problem.scale
        self.dual_coef_ = coefficients[:, 0] if flat else coefficients
        self.intercept_ = float(intercept[0]) if flat else intercept
        self._keep_kernel(kernel)
        self.step_ = outcome.step
        self.n_products_ = training.budget.used
        self.path_ = path_record(outcome, problem, training.score, training.settings.rule, single)
        self.__dict__.update(fitted_choices(outcome, single))

        if sketch is not None:  # the rows are not kept, so the stages cannot wait
            self.X_fit_ = sketch.centres
            self._recipe = {"loss": training.loss.plain(), "sketch": sketch.description}
            self._stages = problem.unscaled(sketch.stages)
            return
        self.X_fit_ = None if kernel.is_precomputed else training.X
        self._recipe = Recipe.of(training, outcome).plain()
        self._stages = None
        if kernel.is_precomputed:  # the matrix is not kept, so the stages cannot wait
            self._stages = self._stage_coefficients(kernel, training.X)


@contextmanager
def _budget(limit: float, verbose: Any) -> Iterator[Budget]:
    if not verbose:
        yield Budget(limit)
        return
    with tqdm(desc="kernelpath", unit=" products") as bar:
        yield Budget(limit, bar.update)
