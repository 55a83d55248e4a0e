"""What the regressor and the classifier share: fitting a real function."""

import warnings
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from .._cuda.matrix import DeviceMatrix
from .._dask.lazy import header
from .._dask.partitions import DaskRows
from .._dask.shares import SharedMatrix
from .._kernels import Kernel
from .._losses import Loss
from .._matrices import ExactMatrix, KernelMatrix
from .._methods import Method
from .._select.problem import Fold, Lessons, Problem
from .._select.result import Result
from .._select.scores import Score
from .._sketches.matrix import SketchedMatrix
from .._solvers import solve
from .._times import time_units
from .._tune.gamma import search_gamma
from .._typing import AnyArray, Floats, Points, Rows
from .._validation import is_lazy
from .copies import originals
from .evaluation import FittedModel
from .folds import cross_validation_folds, leave_one_out
from .idle import warn_of_idle_arguments
from .intercept import lacks_constant, measured_from, origin_of
from .narrow import unseen_column
from .progress import watched_budget
from .report import fitted_choices, path_record
from .scales import warn_of_another_scale
from .settings import Settings
from .stages import in_users_units, recipe_of
from .wildness import wildness


class KernelModel(FittedModel):
    cv: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def get_metadata_routing(self) -> Any:
        """Return what `fit` asks of a router, which includes `groups` if the splitter does."""
        request = super().get_metadata_routing()
        if hasattr(self.cv, "get_metadata_routing") and request.fit.requests.get("groups") is None:
            wanted = self.cv.get_metadata_routing().split.requests.get("groups")
            request.fit.add_request(param="groups", alias=wanted)
        return request

    def _check_rows(self, X: Any, held: ExitStack) -> Rows:
        """A Dask collection's partitions stay on the workers until `held` is closed."""
        if not (is_lazy(X) and self._wants_sketch):
            return self._check_training_points(X, in_blocks=self._wants_sketch)
        validate_data(self, columns := header(X, "X"), skip_check_array=True)
        self._time_units = time_units(columns)
        return held.enter_context(closing(DaskRows(X, "X")))

    def _check_validation_points(
        self, X: Rows, X_val: Any, y_val: Any, held: ExitStack
    ) -> Rows | None:
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        if X_val is None:
            return None
        if is_lazy(X_val) and self._wants_sketch:
            self._compare_features(header(X_val, "X_val"), "X_val")
            return held.enter_context(closing(DaskRows(X_val, "X_val", self._time_units)))
        return self._check_new_points(X_val, "X_val", in_blocks=self._wants_sketch, like=X)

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
    ) -> Result:
        """Fit `targets`, 1-D or 2-D, whose training rows are followed by the validation rows."""
        given, n = self.get_params(deep=False), len(weights)
        columns = targets.reshape(len(targets), -1)
        settings = Settings.checked(given, loss, 1 if score.joint else columns.shape[1])
        kernel = self._starting_kernel(X, weights)
        sketch = self._checked_sketch(kernel, X)
        settings.require_compatible(kernel, X, is_sketched=sketch is not None)

        intercept = settings.fit_intercept
        intercept = "free" if intercept is True and lacks_constant(kernel, X) else intercept
        origin = None if sketch else origin_of(kernel, X, weights, intercept)
        points = measured_from(origin, X), measured_from(origin, X_val)

        if X_val is not None and not kernel.is_precomputed:
            warn_of_another_scale(X, X_val)
        first = None
        if X_val is None and (settings.rule.searches or settings.validates):
            first = originals(X, columns[:n], weights)
        copies = 0 if first is None else int(np.count_nonzero(first != np.arange(n)))

        rule, folds = settings.rule, [Fold(weights)]
        if X_val is not None:
            rows = np.arange(n, len(targets))
            shares = np.ones(len(rows)) if validation_weights is None else validation_weights
            folds = [Fold(weights, rows, shares=shares)]
        elif sketch is None and settings.has_closed_form(given["cv"], given["method"], weights):
            rule = replace(rule, methods=[Method("ridge")])
            folds.insert(0, leave_one_out(weights, first))
        elif settings.validates:
            drawing = score.joint, settings.seed, first
            folds[:0] = cross_validation_folds(given["cv"], X, split_on, weights, groups, *drawing)

        def attempt(factor: float, lessons: Lessons, points: tuple[Points, Points]) -> Result:
            own, step, seed = kernel.narrowed(factor), settings.step, settings.seed
            with ExitStack() as held:
                K: KernelMatrix
                if sketch is not None:
                    K = SketchedMatrix(sketch.feature_map(own, X, weights, seed), X, X_val)
                elif settings.backend == "cuda":
                    K = DeviceMatrix(own, *points, settings.storage, held=held)
                elif settings.backend == "dask":
                    K = SharedMatrix(own, *points, settings.storage, held=held)
                else:
                    K = ExactMatrix(own, *points, settings.storage)
                problem = Problem(
                    K, columns, folds, step, intercept, loss, score, budget, seed, copies, lessons
                )
                return solve(problem, rule, settings.solver, settings.tol)

        def fit(factor: float, lessons: Lessons) -> Result:
            """At this many times the kernel's gamma, in float64 if float32 cuts it short."""
            result = attempt(factor, lessons, points)
            is_single = result.choice.path.problem.K.single_precision and not kernel.is_precomputed
            if is_single and result.outruns_precision and budget.left >= 2:
                return attempt(
                    factor,
                    lessons,
                    (X.astype(float), None if X_val is None else X_val.astype(float)),
                )
            return result

        with watched_budget(settings.max_products, given["verbose"]) as budget:
            searches = settings.searches_gamma
            factor, result, warning = (
                search_gamma(fit, budget) if searches else (1, fit(1, Lessons()), None)
            )
        warn_of_idle_arguments(self, kernel, settings, groups, has_validation_set=X_val is not None)
        self._keep(result, settings, kernel.narrowed(factor), X, origin, flat=targets.ndim == 1)
        function = self._function(self.dual_coef_, self.intercept_)
        warning = warning or result.warning or wildness(result, kernel, X, function)
        if warning := warning or unseen_column(result, kernel, X if X_val is None else X_val):
            warnings.warn(warning, ConvergenceWarning, stacklevel=3)
        return result

    def _keep(
        self,
        result: Result,
        settings: Settings,
        kernel: Kernel,
        X: Points,
        origin: Floats | None,
        *,
        flat: bool,
    ) -> None:
        problem = result.choice.path.problem
        single = flat or problem.score.joint
        (coefficients,), (intercept,) = in_users_units(result.models, problem, X, origin)
        self.dual_coef_ = coefficients[:, 0] if flat else coefficients
        self.intercept_ = float(intercept[0]) if flat else intercept
        self.solver_ = result.solver
        self._keep_kernel(kernel)
        self.step_ = result.choice.path.step
        self.n_products_ = problem.budget.used
        self.path_ = path_record(result, settings.rule, single)
        self.__dict__.update(fitted_choices(result, single))

        # Where the rows or the matrix are not kept, the stages cannot wait.
        stages = result.stages and in_users_units(result.stages, problem, X, origin)
        self._stages, self._stage_intercepts = stages or (None, None)
        if isinstance(problem.K, SketchedMatrix):
            self.X_fit_, sketch = problem.K.features.centres, problem.K.features.plain()
            sketch.pop("whitening", None)
            self._recipe = {"loss": problem.loss.plain(), "sketch": sketch}
        else:
            is_widened = X.dtype == np.float32 and origin is None and not problem.K.single_precision
            self.X_fit_ = None if kernel.is_precomputed else X.astype(float) if is_widened else X
            self._recipe = recipe_of(result, settings, origin)
