"""`scoring=`: a scikit-learn scorer or a plain f(estimator, X, y), applied to every candidate."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from .._data import Data
from .._frames import is_frame, is_series, rows_of
from .._select.problem import Fold, Problem
from .._select.scores import Score
from .._typing import AnyArray, Floats, Indices
from .._warnings import warn

# A candidate that the scorer refuses gets this times its squared error. So it loses to any other,
# and a search that starts outside the score's domain goes on while the predictions improve.
_OUTSIDE = 1e120
_LEAST_SQUARED_ERROR = 1e-12


def _given_rows(data: Data, fold: Fold, taken: Indices, truth: AnyArray) -> tuple[Any, Any]:
    """What a search of scikit-learn's hands a scorer. Lists have become arrays."""
    (X, y), checked = data.given, data.X if data.X_val is None else data.X_val
    taken = taken if data.X_val is None else taken - data.X.shape[0]
    X = rows_of(X, taken) if is_frame(X) else (X if isinstance(X, np.ndarray) else checked)[taken]
    if data.is_pairwise and data.X_val is None:
        X = _safe_indexing(X, np.flatnonzero(fold.training_counts), axis=1)
    is_whole = is_series(y) if truth.ndim == 1 else is_frame(y)  # a series stays one
    return X, rows_of(y, taken) if is_whole else truth


class Candidate(BaseEstimator):
    """Stands in for a model, of which only the values on the held-out rows are known."""

    X: Any
    values: Floats

    def fit(self) -> None:
        """Scorers insist that this exists."""

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def at(self, X: Any) -> Floats:
        if X is self.X:
            return self.values.copy()
        places = {key: place for place, key in enumerate(_keys(self.X))}
        try:
            return self.values[[places[key] for key in _keys(X)]]
        except KeyError:
            raise NotImplementedError(
                "scoring may predict only the rows that it is given. For others, use GridSearchCV"
            ) from None


def _keys(X: Any) -> list[Any]:
    if sparse.issparse(X):
        rows = sparse.lil_array(X)
        return [(*columns, *values) for columns, values in zip(rows.rows, rows.data, strict=True)]
    return [repr(row) for row in np.asarray(X).tolist()]


class _Regressor(RegressorMixin, Candidate):
    def predict(self, X: Any) -> Any:
        return self.at(X)


class ScorerScore(Score):
    """How far a scorer's value is below its value for perfect predictions."""

    def __init__(self, scoring: Any, data: Data, model: Candidate | None = None) -> None:
        self._scorer, self._data = get_scorer(scoring), data
        self._model = _Regressor() if model is None else model
        metric = getattr(self._scorer, "_score_func", None)  # that of make_scorer, which reads no X
        self._reads_rows = metric is None
        self.takes_weights = any(
            parameter.name == "sample_weight" or parameter.kind == parameter.VAR_KEYWORD
            for parameter in inspect.signature(metric or self._scorer).parameters.values()
        )
        self._tops: dict[tuple[bytes, int], float] = {}  # by fold and target; NaN if undefined
        self._cause = "it returned NaN or infinity"

    def __call__(self, problem: Problem, fold: Fold, predictions: Floats) -> Floats:
        truths, errors = problem.targets[fold.held_out].T, []
        for j, (y, scale) in enumerate(zip(truths, problem.scale, strict=True)):
            own = predictions[:, :, j] * scale
            # A count of 0 is a valid target for a deviance, but not a valid prediction.
            shortfalls = self.shortfalls(fold, y, [y, y + 1e-12 * scale], own, target=j)
            errors.append(ranked(shortfalls, predictions[:, :, j] - y / scale))
        return np.column_stack(errors)

    def shortfalls(
        self,
        fold: Fold,
        truth: AnyArray,
        perfect: list[Floats],
        candidates: Floats,
        target: int = 0,
    ) -> Floats:
        """NaN where the scorer refuses a candidate, and 0 on a fold where it refuses them all."""
        value = self._judge(fold, truth, perfect[0])
        values, key = (
            np.array([value(one) for one in candidates]),
            (fold.held_out.tobytes(), target),
        )
        if key not in self._tops:
            tops = (top for top in map(value, perfect) if not np.isnan(top))
            self._tops[key] = next(tops, np.fmax.reduce(values))
        if np.isnan(self._tops[key]):
            return np.zeros(len(values))
        return np.asarray(self._tops[key] - values)

    def _judge(self, fold: Fold, truth: AnyArray, perfect: Floats) -> Callable[[Floats], float]:
        """A function from a candidate's values on the fold to its score, or NaN."""
        kept = np.flatnonzero(fold.held_out_weights)
        return self._on_rows(fold, kept, truth[kept], fold.held_out_weights[kept])

    def _on_rows(
        self, fold: Fold, places: Indices, truth: AnyArray, weights: Floats
    ) -> Callable[[Floats], float]:
        model, rows = self._model, fold.held_out[places]
        X, y = _given_rows(self._data, fold, rows, truth) if self._reads_rows else (rows, truth)
        weighs = self.takes_weights and (weights != weights[0]).any()
        options = {"sample_weight": weights} if weighs else {}

        def value(values: Floats) -> float:
            model.X, model.values = X, values[places]
            try:
                with np.errstate(all="ignore"):
                    score = float(self._scorer(model, X, y, **options))
            except (ValueError, ArithmeticError, UserWarning) as error:
                self._cause = str(error)
                return np.nan
            return score if np.isfinite(score) else np.nan

        return value

    def reported(self, problem: Problem, errors: Floats) -> tuple[Floats, float]:
        return np.where(errors < _OUTSIDE * _LEAST_SQUARED_ERROR / 2, errors, np.inf), 1.0

    def review(self, path: Any) -> None:
        """After a fit, raise or warn where the scorer did not judge as the user would expect."""
        if not self._tops:
            return
        undefined = np.isnan(list(self._tops.values()))
        errors = path.validation_error.reshape(len(path.method), -1)
        if undefined.all() or np.isinf(errors.min(axis=0)).any():
            raise ValueError(
                f"scoring is undefined for every candidate: {self._cause.rstrip('.')}. "
                "Use another score, or fewer and larger folds"
            )
        if undefined.any():
            warn(
                f"scoring is undefined on some folds, so the others chose the model: "
                f"{self._cause.rstrip('.')}. Use fewer and larger folds."
            )
        weights = self._data.targets.sample_weights
        if self._data.X_val is None and not self.takes_weights and np.ptp(weights[weights > 0]):
            warn(
                "scoring does not support sample_weight, so the held-out rows count alike. "
                "Use a scorer that takes sample_weight."
            )


def ranked(shortfalls: Floats, residuals: Floats) -> Floats:
    """Each candidate's error, with those outside the score's domain last."""
    squared = np.square(residuals).reshape(len(residuals), -1).mean(axis=1)
    return np.where(np.isnan(shortfalls), _OUTSIDE * (squared + _LEAST_SQUARED_ERROR), shortfalls)
