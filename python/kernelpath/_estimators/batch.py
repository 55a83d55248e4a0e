"""What `KernelRegressor` and `KernelClassifier` share."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._dask.lazy import header, map_rows
from .._dask.partitions import DaskRows
from .._data import Data
from .._data.gaps import groups_of
from .._data.scales import warn_of_another_scale
from .._data.schema import Schema, training_rows
from .._data.targets import Targets
from .._fit.choices import of_groups
from .._fit.fit import fit_model
from .._fit.fitted import Fit
from .._fit.spec import checked_spec
from .._models.expansions import Expansion, linear_weights
from .._times import time_units
from .._typing import AnyArray, Floats, Rows
from .._validation import computed, is_lazy, require_both_or_neither
from .._warnings import warn
from .base import Estimator, Reading, fitted, read_with
from .grouped import Grouped, by_target, grouped, paths, shared, summed
from .outputs import gradient


@dataclass(kw_only=True, eq=False, repr=False)
class BatchEstimator(Estimator):
    method: Any = "auto"
    n_iter: Any = "cv"
    alpha: Any = None
    kernel: Any = "rbf"
    gamma: Any = "spread"
    degree: int = 3
    coef0: float = 1.0
    step: str | float = "auto"
    nu: float = 1.0
    beta: float = 3.0
    momentum: float = 0.9
    fit_intercept: bool | str = True
    loss: str = "squared"
    cv: Any = 5
    scoring: Any = None
    noise_std: float | None = None
    rkhs_norm: float = 1.0
    solver: str = "auto"
    tol: float | None = None
    max_products: int | None = None
    n_neighbors: int | None = None
    n_components: int | None = None
    sketch: str = "nystroem"
    centers: Any = None
    storage: str = "auto"
    backend: str = "cpu"
    random_state: Any = 0
    verbose: bool = False

    _FIT = Fit

    intercept_ = fitted("model.intercept", by_target)
    _coefficients = fitted("model.coefficients", by_target)
    method_, n_iter_ = fitted("report.method", by_target), fitted("report.n_iter", by_target)
    alpha_ = fitted("report.alpha", by_target)
    effective_time_ = fitted("report.effective_time", by_target)
    n_neighbors_ = fitted("model.n_neighbors", shared)
    n_components_ = fitted("model.n_components", shared)
    X_fit_, gamma_ = fitted("model.X", shared), fitted("model.gamma", shared)
    kernel_, step_ = fitted("model.kernel.function", shared), fitted("report.step", shared)
    solver_, path_ = fitted("report.solver", shared), fitted("report.path", paths)
    n_products_, attempts_ = fitted("report.n_products", summed), fitted("report.attempts", summed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise and self.n_neighbors is None
        return tags

    def _fit_targets(
        self,
        read_targets: Callable[..., Targets],
        X: Any,
        y: Any,
        sample_weight: Any,
        X_val: Any,
        y_val: Any,
        groups: Any,
    ) -> None:
        require_both_or_neither(X_val, y_val)
        y, sample_weight, y_val, groups = computed(y, sample_weight, y_val, groups)
        arguments, is_pairwise = self._arguments(groups=groups), self.kernel == "precomputed"
        with ExitStack() as held:
            schema, rows, validation = self._checked_rows(X, X_val, arguments.wants_sketch, held)
            count = 0 if validation is None else validation.shape[0]
            targets = read_targets(y, rows.shape[0], sample_weight, y_val, count)
            given = (X, y) if X_val is None else (X_val, y_val)
            schema = replace(schema, target_units=targets.units)
            data = Data(schema, rows, targets, validation, given, is_pairwise)
            columns, parts = zip(*groups_of(targets), strict=True)
            each = [replace(data, targets=own) for own in parts]
            specs = list(map(checked_spec, of_groups(arguments, columns), each))
            if validation is not None and not is_pairwise:
                warn_of_another_scale(rows, validation)
            fits = list(map(fit_model, each, specs))
        for note in dict.fromkeys(note for fit in fits for note in fit.notes):
            warn(" ".join(note).rstrip(), ConvergenceWarning)
        self._kept = grouped(list(columns), [fit.stripped() for fit in fits])

    def _checked_rows(
        self, X: Any, X_val: Any, is_sketched: bool, held: ExitStack
    ) -> tuple[Schema, Rows, Rows | None]:
        """A Dask collection's partitions stay on the workers until `held` is closed."""
        if is_sketched and is_lazy(X):
            schema = Schema.of(columns := header(X, "X"), type(self).__name__)
            kind = "own" if callable(self.kernel) else "numbers"
            schema = replace(schema, row_kind=kind, time_units=time_units(columns))
            rows = held.enter_context(closing(DaskRows(X, "X")))
        else:
            schema, rows = training_rows(X, type(self).__name__, self.kernel, in_blocks=is_sketched)
        if is_sketched and is_lazy(X_val):
            schema.compare(header(X_val, "X_val"), "X_val")
            X_val = held.enter_context(closing(DaskRows(X_val, "X_val", schema.time_units)))
        elif X_val is not None:
            X_val = schema.new_rows(X_val, "X_val", in_blocks=is_sketched)
        return schema, rows, X_val

    def _placed(self, fit: Fit) -> Expansion:
        """By `backend` as it is now, so that set_params moves a fitted model's predictions."""
        return replace(fit.model, on_gpu=True) if self.backend == "cuda" else fit.model

    def _answer(self, fit: Fit, X: Any, reading: Reading | None = None) -> AnyArray:
        model, then = self._placed(fit), read_with(fit, reading)
        if is_lazy(X):
            return _lazily(fit.schema, model, X, then)
        return then(model.values(fit.schema.new_rows(X, in_blocks=model.sketch is not None)))

    def _staged(self, fit: Fit, X: Any, reading: Reading | None = None) -> Iterator[AnyArray]:
        model, then = self._placed(fit), read_with(fit, reading)
        if is_lazy(X):
            for one in fit.staged(model, 1):
                yield _lazily(fit.schema, one, X, lambda values: then(values[:, 0]))
            return
        X = fit.schema.new_rows(X, in_blocks=model.sketch is not None)
        # Several stages share a product, within about 100 MB of predictions.
        together = int(np.clip(1e7 / (X.shape[0] * model.columns.shape[1]), 1, 64))
        for some in fit.staged(model, together):
            yield from map(then, some.values(X).swapaxes(0, 1))

    @property
    def dual_coef_(self) -> Floats:
        """The model is intercept_ + k(x, X_fit_) @ dual_coef_."""
        if self.n_neighbors_ is not None:
            raise AttributeError(
                "a model with n_neighbors has no dual_coef_: each prediction solves for its own"
            )
        if self.n_components_ is not None and isinstance(self._kept_fit, Grouped):
            raise AttributeError(
                "dual_coef_ needs one sketch, and each pattern of gaps has its own"
            )
        coefficients: Floats = self._coefficients
        return coefficients

    @dual_coef_.setter
    def dual_coef_(self, value: Floats) -> None:
        self._coefficients = value

    @property
    def coef_(self) -> Floats:
        """The linear kernel's weights, of shape (features,) or (targets, features), as in Ridge."""
        weights: Floats = by_target(self._kept_fit, _weights, axis=0)
        return weights

    def predict_gradient(self, X: Any) -> Floats:
        """Return the derivative of the prediction by each feature, at each row of X.

        The shape is (rows, features), or (rows, targets, features). For a classifier it is that of
        the decision values, with a target for each column of `dual_coef_`. A kernel with a cusp,
        such as "laplacian", gives the mean of the two slopes there.
        """
        slopes: Floats = by_target(self._kept_fit, lambda fit: gradient(fit, X), axis=1)
        return slopes


def _weights(fit: Fit) -> Floats:
    if not (model := fit.model).kernel.is_linear:
        raise AttributeError('coef_ needs a model that is fitted with kernel="linear"')
    w = linear_weights(model.X, model.origin, model.coefficients).T
    return w if fit.coding is None else np.atleast_2d(w)


def _lazily(
    schema: Schema, model: Expansion, X: Any, then: Callable[[Floats], AnyArray]
) -> AnyArray:
    schema.compare(header(X, "X"), "X")
    like = then(np.zeros((1, *model.coefficients.shape[1:])))
    return map_rows(lambda rows: then(model.values(schema.converted(rows, "X"))), X, like=like)
