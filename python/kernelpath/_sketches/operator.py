"""The sketched Gram matrix phi(X) phi(X)', for losses that sums cannot give."""

from functools import partial

import numpy as np

from .. import _core
from .._methods import Method
from .._paths.outcome import Outcome
from .._typing import Floats, Rows
from .features import FeatureMap, squared_norms
from .partitioned import stacked, summed
from .paths import SketchedPath


class SketchedGram:
    """A product reads X twice, a block at a time."""

    def __init__(self, features: FeatureMap, X: Rows, X_val: Rows | None) -> None:
        self._features, self._X = features, X
        self._parts = [X] if X_val is None else [X, X_val]
        self._stages: dict[tuple[Method, float], Floats] = {}

    def operator(self) -> _core.Operator:
        rows = sum(part.shape[0] for part in self._parts)
        return _core.PythonOperator(rows, self._X.shape[0], False, self._multiply)

    def diagonal(self) -> Floats:
        return stacked(squared_norms, self._features, self._X)

    def keep_stage(self, method: Method, value: float, dual: Floats) -> None:
        self._stages[method, value] = self._coefficients(dual)

    def finished(self, outcome: Outcome) -> SketchedPath:
        """Turn an outcome's n dual coefficients into the basis' m."""
        outcome.coefficients = self._coefficients(outcome.coefficients[0])[None]
        rows = zip(outcome.table.method, outcome.table.value, strict=True)
        # Only a first row that max_products cut short was never passed.
        stages = [self._stages.get(row, outcome.coefficients[0]) for row in rows]
        return SketchedPath(outcome, np.array(stages))

    def _coefficients(self, dual: Floats) -> Floats:
        features = self._features
        return features.coefficients(summed(type(features).project, features, self._X, dual))

    def _multiply(self, V: Floats) -> Floats:
        evaluate = partial(FeatureMap.evaluate, coefficients=self._coefficients(V))
        return np.vstack([stacked(evaluate, self._features, part) for part in self._parts])
