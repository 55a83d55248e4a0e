"""What the regressor and the classifier share: fitting a real function."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch

from .._dask.lazy import header
from .._dask.partitions import DaskRows
from .._kernels import Kernel
from .._losses import HuberLoss, Loss
from .._methods import Method
from .._select.problem import Budget, Fold
from .._select.result import Result
from .._select.scores import Score
from .._sketches.matrix import SketchedMatrix
from .._times import time_units
from .._tune.kernel import Finalist, best_fit, with_given_widths, with_learned_widths
from .._tune.pool import Task
from .._tune.race import KERNELS
from .._tune.spread import starting_kernels
from .._typing import AnyArray, Floats, Points, Rows
from .._validation import is_lazy, require_both_or_neither
from .._warnings import warn
from .checked import GroupsRouting
from .copies import originals
from .evaluation import FittedModel
from .fitter import Fitter, problem_of
from .folds import Splitting, leave_one_out
from .idle import warn_of_idle_arguments
from .intercept import lacks_constant, origin_of
from .progress import watched_budget
from .report import fitted_choices, path_record
from .scales import warn_of_another_scale
from .settings import Settings
from .stages import in_users_units, recipe_of

_AUTO_REMEDY = (
    "The model may be less accurate than the data allow. An Auto estimator has no setting for "
    "this, but KernelRegressor and KernelClassifier do."
)


class KernelModel(FittedModel, GroupsRouting):
    scoring: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _check_rows(self, X: Any, held: ExitStack) -> Rows:
        """A Dask collection's partitions stay on the workers until `held` is closed."""
        if not (is_lazy(X) and self._wants_sketch):
            return self._check_training_points(X, in_blocks=self._wants_sketch)
        self._keep_features(columns := header(X, "X"))
        self._time_units = time_units(columns)
        return held.enter_context(closing(DaskRows(X, "X")))

    def _check_validation_points(
        self, X: Rows, X_val: Any, y_val: Any, held: ExitStack
    ) -> Rows | None:
        require_both_or_neither(X_val, y_val)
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
        optimism: float | None,
    ) -> Result:
        """Fit `targets`, 1-D or 2-D, whose training rows are followed by the validation rows.

        With an `optimism`, this is an Auto estimator's member: X is the output of a metric that
        was learned on these rows, and the user can set none of its arguments.
        """
        given, n = self.get_params(deep=False), len(weights)
        columns = targets.reshape(len(targets), -1)
        settings = Settings.checked(given, loss, 1 if score.joint else columns.shape[1])
        races = settings.learns_gamma or settings.chooses_kernel
        makes_folds = races or (X_val is None and settings.validates)
        copies_of = cache(partial(originals, X, columns[:n], weights))
        first = copies_of() if makes_folds or (X_val is None and settings.rule.searches) else None
        splitting = Splitting(
            self.cv, X, split_on, weights, groups, score.joint, settings.seed, first
        )

        def task() -> Task:
            own = splitting if makes_folds else replace(splitting, cv=None, groups=None)
            deltas = loss.delta if isinstance(loss, HuberLoss) else None
            found = own.task(columns[:n], deltas, bool(settings.fit_intercept))
            return replace(found, originals=copies_of())

        names = KERNELS if settings.chooses_kernel else (self.kernel,)
        kernels = starting_kernels(names, given, X, weights, task, settings.seed)
        sketch = self._checked_sketch(kernel := kernels[0], X)
        settings.require_compatible(kernel, X, is_sketched=sketch is not None)
        warn_of_idle_arguments(self, kernel, settings, groups, has_validation_set=X_val is not None)
        if settings.fit_intercept is True and lacks_constant(kernel, X):
            settings = replace(settings, fit_intercept="free")
        origin = None if sketch else origin_of(kernel, X, weights, settings.fit_intercept)
        if X_val is not None and not kernel.is_precomputed and optimism is None:
            warn_of_another_scale(X, X_val)

        folds = [Fold(weights)]
        if X_val is not None:
            rows = np.arange(n, len(targets))
            shares = np.ones(len(rows)) if validation_weights is None else validation_weights
            folds = [Fold(weights, rows, shares=shares)]
        elif sketch is None and settings.has_closed_form(self.cv, given["method"], weights):
            settings = replace(settings, rule=replace(settings.rule, methods=[Method("ridge")]))
            folds.insert(0, leave_one_out(weights, first))
        elif settings.validates:
            folds[:0] = splitting.folds

        attempts: list[Bunch] = []
        with watched_budget(settings.max_products, given["verbose"]) as budget:
            budget.on_outcome = lambda outcome: attempts.append(Bunch(**outcome._asdict()))
            finalists = [Finalist(kernel, optimism or 1.0)]
            if races:
                finalists = _finalists(kernels, X, task(), settings, budget)
            if X_val is not None:  # which the widths have not seen
                finalists = [Finalist(own.kernel) for own in finalists]
            copies = splitting.copies if X_val is None else 0
            fit = Fitter(
                X, X_val, origin, columns, folds, copies, settings, sketch, loss, score, budget
            )
            kernel, result, warning = best_fit(
                finalists, fit, budget, searches_gamma=settings.searches_gamma
            )
        self._keep(result, settings, kernel, X, origin, flat=targets.ndim == 1)
        self.attempts_ = attempts
        warning = warning or result.warning
        if optimism is not None and (shortfall := result.shortfall):
            warning = f"{shortfall[0]} {_AUTO_REMEDY}"
        if warning:
            warn(warning, ConvergenceWarning)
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
        problem = problem_of(result)
        single = flat or problem.score.joint
        (coefficients,), (intercept,) = in_users_units(result.models, problem, X, origin)
        self.dual_coef_ = coefficients[:, 0] if flat else coefficients
        self.intercept_ = float(intercept[0]) if flat else intercept
        self.solver_ = result.solver
        self._keep_kernel(kernel)
        self.step_ = result.choice.path.step
        self.n_products_ = problem.budget.used
        optimism = result.optimism if self.scoring is None else 1.0  # it is measured on the loss
        self.path_ = path_record(result, settings.rule, single, optimism)
        self.__dict__.update(fitted_choices(result, single))

        # Without the rows or the matrix, the stages cannot be computed later.
        stages = result.stages and in_users_units(result.stages, problem, X, origin)
        self._stages, self._stage_intercepts = stages or (None, None)
        if isinstance(problem.K, SketchedMatrix):
            self.X_fit_, sketch = problem.K.features.centres, problem.K.features.plain()
            sketch.pop("whitening", None)
            self._recipe = {"loss": problem.loss.plain(), "sketch": sketch}
        else:
            is_widened = result.is_widened
            self.X_fit_ = None if kernel.is_precomputed else X.astype(float) if is_widened else X
            self._recipe = recipe_of(result, settings, origin)


def _finalists(
    kernels: list[Kernel], X: Rows, task: Task, settings: Settings, budget: Budget
) -> list[Finalist]:
    if settings.learns_gamma:
        found = with_learned_widths(kernels, X, task, settings.seed, budget)
    else:
        found = with_given_widths(
            kernels, X, task, settings.seed, are_scaled=settings.searches_gamma
        )
    return found if settings.rule.compares else found[:1]
