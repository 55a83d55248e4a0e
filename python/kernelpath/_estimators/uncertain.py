"""A fitted regressor's deviations and adaptive intervals, from the attributes that it stores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Literal, overload

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._select.problem import power_of_two_scale
from .._sketches.blocks import float_rows
from .._sketches.features import rebuild
from .._typing import Floats, Indices, Points, Rows
from .._uncertainty.doubt import Doubt
from .._uncertainty.evidence import Evidence
from .._uncertainty.posterior import MOST_NOISE, Seen
from .._uncertainty.sketched import SketchDoubt, Summary
from .._validation import check_flag
from .checked import CheckedRegressor
from .evaluation import FittedModel
from .intercept import measured_from
from .intervals import half_widths


@dataclass(frozen=True)
class Query:
    """New rows as the kernel sees them, with their predictions and any further variance."""

    doubt: Doubt | SketchDoubt
    points: Points
    mean: Floats
    drift: Floats | float = 0.0

    def with_deviations(self) -> tuple[Floats, Floats]:
        return self.mean, (self._unscaled() * self.doubt.scales).reshape(self.mean.shape)

    def interval(self, coverage: float) -> tuple[Floats, Floats]:
        spreads = self.doubt.spreads
        quantiles = half_widths(coverage, spreads.scores, spreads.weights)
        own = spreads(self.points, self.mean.reshape(len(self.mean), -1), self._unscaled())
        widths = (quantiles * own).reshape(self.mean.shape)
        return self.mean - widths, self.mean + widths

    def _unscaled(self) -> Floats:
        return np.sqrt(self.doubt.variances(self.points) + self.drift)


class UncertainRegressor(CheckedRegressor):
    """Predictions with their deviations or intervals, for a model that answers a `_query`."""

    _NOT_STORED: ClassVar[tuple[str, ...]] = ("_kept_doubt",)
    _function_values: Callable[..., Floats]
    _query: Callable[..., Query]
    _residuals: dict[str, Floats] | None

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Floats: ...

    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return float64 predictions, shaped as y was. `KernelRegressor`'s are lazy if X is.

        With `return_std`, return (mean, std). That is the standard deviation of a new observation
        under the Gaussian process whose mean resembles the model, scaled to the held-out errors. It
        grows away from the training rows, and X must then be in memory.
        """
        if not check_flag(return_std, "return_std"):
            return self._function_values(X)
        return self._query(X, "return_std").with_deviations()

    def _interval(self, X: Any, coverage: float, adaptive: bool) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        if self._residuals is None:
            raise ValueError(
                "predict_interval needs held-out rows, and this fit had none: "
                'fit with n_iter="cv" and no alpha, or pass X_val and y_val'
            )
        widths = half_widths(coverage, **self._residuals)
        if check_flag(adaptive, "adaptive"):
            return self._query(X, "adaptive=True").interval(coverage)
        centre = self.predict(X)
        return centre - widths, centre + widths


class UncertainModel(FittedModel):
    _evidence: dict[str, Any] | None
    effective_time_: Any

    def _query(self, X: Any, wanted: str) -> Query:
        """The doubt is made when it is first `wanted`, and kept until the next fit."""
        check_is_fitted(self)
        if "_kept_doubt" not in vars(self):
            self._kept_doubt = self._new_doubt(self._checked_evidence(wanted))
        X = self._check_new_points(X)
        mean = self._function(self.dual_coef_, self.intercept_)(X)
        return Query(self._kept_doubt, self._kernel_points(X), mean)

    def _checked_evidence(self, wanted: str) -> Evidence:
        if self._fitted_kernel().is_precomputed:
            raise ValueError(
                f'{wanted} needs k(x, x) at the new rows, which kernel="precomputed" lacks: '
                "pass the kernel as a function"
            )
        if self._evidence is not None:
            return Evidence(**self._evidence)
        if self._sketch is not None:
            raise ValueError(
                f"{wanted} needs a summary of the training rows, which a sketch that an older "
                "release stored does not have: fit it again"
            )
        weights, is_free = self._recipe["weights"], self._recipe["fit_intercept"] == "free"
        mean = float(weights.sum() / np.count_nonzero(weights))
        return Evidence.unwitnessed(len(weights), mean, self.dual_coef_[0].size, is_free=is_free)

    def _kernel_points(self, X: Rows) -> Points:
        points = float_rows(X, kernel=self._fitted_kernel())
        return measured_from(self._recipe.get("origin"), points)

    def _new_doubt(self, evidence: Evidence) -> Any:
        """A `Doubt` or a `SketchDoubt`."""
        if evidence.summary is not None:
            kernel = self._fitted_kernel()
            sketch = rebuild(self._recipe["sketch"], kernel, self.X_fit_)
            return SketchDoubt(Summary(**evidence.summary), sketch, kernel, evidence.is_free)
        X = self._kernel_points(self.X_fit_ if evidence.X is None else evidence.X)
        weights = self._recipe["weights"] if evidence.weights is None else evidence.weights
        weights, rows = weights / evidence.mean_weight, np.flatnonzero(weights)
        own = X if len(rows) == len(weights) else X[rows]
        seen = Seen(
            self._fitted_kernel(), own, weights[rows], evidence.folds[rows], evidence.is_free
        )
        if evidence.trained is not None:
            masks = np.unpackbits(evidence.trained, axis=1)[:, rows].astype(bool)
            seen = replace(seen, trained=masks)
        with np.errstate(divide="ignore"):
            alphas = weights.sum() / np.atleast_1d(self.effective_time_)
        if evidence.witness_X is not None:
            witnesses = self._kernel_points(evidence.witness_X)
        else:
            witnesses = X[evidence.witness_rows]
        recipe, model = self._recipe, (self.intercept_, self.dual_coef_)
        scales = partial(_likeliest_scales, recipe, rows, *model)
        return Doubt(seen, witnesses, evidence, alphas, scales)


def _likeliest_scales(
    recipe: dict[str, Any], rows: Indices, intercept: Any, dual: Floats, doubt: Doubt
) -> Floats:
    """sqrt(y' (K + noise)^-1 y / n), where the coefficients are that inverse times y.

    A model that has fitted nothing has none, and the bound from the trace of K is then exact.
    """
    seen, Y = doubt.seen, recipe["targets"][rows]
    centred = Y - (seen.weights / seen.weights.sum() @ Y if seen.is_free else intercept)
    units, coefficients = power_of_two_scale(centred), dual[rows].reshape(Y.shape)
    squares = np.einsum("ij,ij->j", centred / units, coefficients / units)
    largest = seen.weights @ seen.diagonal + np.minimum(doubt.alphas, MOST_NOISE * seen.size)
    least = seen.weights @ np.square(centred / units) / np.maximum(largest, 1e-300)
    return np.asarray(units * np.sqrt(np.maximum(squares, least) / seen.weights.sum()))
