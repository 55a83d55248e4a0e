"""The methods that the regressors share, and those that the classifiers share."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Literal, overload

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import _num_samples

from .. import _system
from .._fit.out_of_fold import of_every_row
from .._models.coding import Coding
from .._models.draws import covariances, draws, require_few
from .._models.intervals import require_held_out
from .._models.queries import Query
from .._times import counted
from .._typing import AnyArray, Floats
from .._validation import (
    check_flag,
    check_integer,
    check_number,
    check_seed,
    check_targets,
    check_weights,
    computed,
    is_lazy,
)
from .base import Estimator, fitted
from .grouped import by_target


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    """For a fit that has `residuals`, a `shape` and a `floor`, and answers a `query`."""

    @overload
    def predict(
        self, X: Any, return_std: Literal[False] = False, return_cov: Literal[False] = False
    ) -> Floats: ...

    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    @overload
    def predict(self, X: Any, *, return_cov: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """Return float64 predictions, shaped as y was. `KernelRegressor`'s are lazy if X is.

        With `return_std`, return (mean, std). That is the standard deviation of a new observation
        under the Gaussian process whose mean resembles the model, scaled to the held-out errors. It
        grows away from the training rows, and X must then be in memory.

        With `return_cov`, return (mean, cov), for up to 5,000 rows. cov has the shape (rows, rows)
        or (rows, rows, targets), and std^2 on its diagonal.
        """
        fit = self._kept_fit
        if check_flag(return_std, "return_std") & check_flag(return_cov, "return_cov"):
            raise ValueError("ask for one of return_std and return_cov: std^2 is cov's diagonal")
        if not (return_std or return_cov):
            return by_target(fit, lambda own: self._answer(own, X))
        query = (
            self._query(fit, X, "return_std") if return_std else self._joint(fit, X, "return_cov")
        )
        doubt = query.deviations() if return_std else covariances(query)
        return query.mean.reshape(-1, *fit.shape), doubt.reshape(*doubt.shape[:-1], *fit.shape)

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Floats:
        """Return draws of new targets at up to 5,000 rows, with the covariance of `predict`.

        The shape is (rows, n_samples), or (rows, targets, n_samples).
        """
        fit, count = self._kept_fit, check_integer(n_samples, "n_samples", at_least=1)
        seed = check_seed(random_state)
        return _shaped(draws(self._joint(fit, X, "sample_y", count), count, seed), fit)

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> Floats:
        """Return the values that these shares of new targets fall below, at each row of X.

        The shape is (rows, quantiles), or (rows, targets, quantiles). A higher level never gives a
        lower value. They are the ends of the adaptive `predict_interval`, and have its limits.
        """
        listed = np.atleast_1d(np.asarray(quantiles, object))
        if listed.ndim != 1 or not len(listed):
            raise ValueError(f"quantiles must list some levels between 0 and 1, not {quantiles!r}")
        levels = np.array([check_number(own, "quantiles", above=0, below=1) for own in listed])
        fit, outermost = self._kept_fit, float(levels[abs(levels - 0.5).argmax()])
        asked = f"{outermost} in quantiles"
        require_held_out(abs(2 * outermost - 1), _held_out(fit, "predict_quantiles"), asked)
        return _shaped(self._query(fit, X, "predict_quantiles").quantiles(levels), fit)

    @property
    def oof_prediction_(self) -> Floats:
        """Each training row's prediction by models that were fitted without it, or NaN."""
        values: Floats = by_target(self._kept_fit, lambda fit: of_every_row(fit, "oof_prediction_"))
        return values

    def _query(self, fit: Any, X: Any, wanted: str) -> Query:
        query: Query = fit.query(X, wanted, getattr(self, "backend", None) == "cuda")
        return query

    def _joint(self, fit: Any, X: Any, wanted: str, draws: int = 0) -> Query:
        if not is_lazy(X):  # which the query refuses
            require_few(_num_samples(X), int(np.prod(fit.shape)), draws, wanted)
        return self._query(fit, X, wanted)

    def _interval(self, X: Any, coverage: float, adaptive: bool) -> tuple[Floats, Floats]:
        weights = _held_out(fit := self._kept_fit, "predict_interval")
        coverage = check_number(coverage, "coverage", above=0, below=1)
        require_held_out(coverage, weights, f"coverage={coverage!r}")
        if check_flag(adaptive, "adaptive"):
            levels = 0.5 + np.array([-0.5, 0.5]) * coverage
            ends = _shaped(self._query(fit, X, "adaptive=True").quantiles(levels), fit)
            return ends[..., 0].copy(), ends[..., 1].copy()
        widths = fit.half_widths(X, coverage)
        centre = self.predict(X)  # which a subclass may have changed
        if self._kept is not fit:  # another thread has fitted it again
            return self._interval(X, coverage, adaptive)
        return np.maximum(centre - widths, fit.floor), centre + widths

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R^2, averaged over the targets.

        Each of several targets is judged on the rows where it is not NaN.
        """
        return r2(self.predict(X), y, sample_weight, self._kept_fit)


def _held_out(fit: Any, wanted: str) -> Floats:
    """The weights of the rows that it held out."""
    if fit.residuals is None:
        raise ValueError(
            f"{wanted} needs held-out rows, and this fit had none: "
            'fit with n_iter="cv" and no alpha, or pass X_val and y_val'
        )
    weights: Floats = fit.residuals["weights"]
    return weights


def _shaped(values: Floats, fit: Any) -> Floats:
    """From (rows, k, count), with the targets shaped as y was, and none below its floor."""
    values = values.reshape(len(values), *fit.shape, -1)
    return np.asarray(np.maximum(values, np.expand_dims(fit.floor, -1)))


def r2(predicted: Any, y: Any, weights: Any, fit: Any) -> float:
    """Targets that are dates or durations are counted in the unit of the fit's."""
    predicted, y, weights = computed(predicted, y, weights)
    y = counted(y, "y", fit.schema.target_units)
    if predicted.size > len(predicted) and np.shape(y) == predicted.shape:
        y = check_targets(y, len(predicted), has_gaps=True)
        is_known, weights = ~np.isnan(y), check_weights(weights, len(y))
        if not is_known.all() and len(judged := np.flatnonzero(is_known.sum(axis=0) > 1)):
            each = ((is_known[:, j], j) for j in judged)
            return float(
                np.mean(
                    [r2_score(y[at], predicted[at], sample_weight=weights[at[0]]) for at in each]
                )
            )
    return float(r2_score(y, predicted, sample_weight=weights))


def gradient(fit: Any, X: Any) -> Floats:
    """Of a batch fit's or a stream's model."""
    model, shape = fit.model, (*fit.model.coefficients.shape[1:], fit.schema.width)
    if not model.kernel.is_built_in:
        raise ValueError(
            f"predict_gradient needs a built-in kernel, not kernel={model.kernel.function!r}, "
            "whose derivative is unknown"
        )
    X = fit.schema.new_rows(X, in_blocks=True)
    size = 8.0 * X.shape[0] * np.prod(shape)
    _system.require_memory(2 * size, "The gradient", "pass fewer rows of X at a time")
    slopes = np.reshape(model.gradient(X), (-1, *shape))
    return np.asarray(slopes * model.values(X)[..., None] if model.has_log_link else slopes)


class _IfProbabilities:
    """A method that only a model with probabilities has. Unlike `available_if`, it says why not."""

    def __init__(self, method: Callable[..., Floats]) -> None:
        self._method = method
        update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, model: "Classifier | None", owner: type) -> Callable[..., Floats]:
        if model is not None:
            fit = model._kept
            if not (fit.coding.has_probabilities if fit else model._will_have_probabilities()):
                name = self._method.__name__
                raise AttributeError(f"{name} is not available: {model._NO_PROBABILITIES}")
        method: Callable[..., Floats] = self._method.__get__(model, owner)
        return method


class Classifier(ClassifierMixin, Estimator):
    """For a fit that has a `coding`."""

    _NO_PROBABILITIES: str  # the reason, where a model has none
    classes_ = fitted("coding.classes")

    def _will_have_probabilities(self) -> bool:
        """Before a fit, the arguments tell."""
        return True

    def decision_function(self, X: Any) -> Floats:
        """Return shape (n, classes), or (n,) for two classes, where positive means the second."""
        return self._answer(self._kept_fit, X, Coding.decisions)

    def predict(self, X: Any) -> AnyArray:
        """Return the label with the highest decision value, or for several labels a 0/1 matrix."""
        return self._answer(self._kept_fit, X, Coding.labels)

    @_IfProbabilities
    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each of `classes_`. The predicted label has the highest."""
        return self._answer(self._kept_fit, X, Coding.probabilities)

    @_IfProbabilities
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which stays finite where that underflows."""
        return self._answer(self._kept_fit, X, Coding.log_probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        predicted, y, sample_weight = computed(self.predict(X), y, sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))
