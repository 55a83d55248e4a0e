"""The sketched Gram matrix phi(X) phi(X)'."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .. import _core
from .._matrices import KernelMatrix
from .._partitioned import stacked, summed
from .._typing import Floats, Indices, Rows
from .blocks import blocks, float_rows
from .features import FeatureMap, squared_norms


@dataclass
class SketchedMatrix(KernelMatrix):
    """A product reads X twice, a block at a time. Least squares needs none: see `reduction`."""

    features: FeatureMap
    X: Rows
    X_val: Rows

    is_sketched = is_dropped = True

    @property
    def _parts(self) -> list[Rows]:
        return [self.X] if self.X_val is None else [self.X, self.X_val]

    def operator(self, columns: int) -> _core.Operator:
        rows = sum(part.shape[0] for part in self._parts)
        return _core.PythonOperator(rows, self.X.shape[0], False, self._multiply)

    def diagonal(self) -> Floats:
        return stacked(squared_norms, self.features, self.X)

    def training_submatrices(self) -> tuple[_core.Submatrices, Floats]:
        features, X = self.features, self.X

        def features_at(rows: Indices) -> Floats:
            return features.transform(float_rows(X, rows, features.kernel)).T

        def among(rows: Indices) -> _core.Gram:
            own = features_at(rows)
            return _core.dense_gram(np.ascontiguousarray(_core.product(own.T, own)), False)

        def rows_of(rows: Indices) -> _core.Gram:
            coefficients = features.coefficients(features_at(rows))
            values = stacked(partial(FeatureMap.evaluate, coefficients=coefficients), features, X)
            return _core.dense_gram(np.ascontiguousarray(values.T), False)

        return _core.Submatrices(X.shape[0], among, rows_of), stacked(_squared_lengths, features, X)

    def basis_coefficients(self, dual: Floats) -> Floats:
        features = self.features
        return features.coefficients(summed(type(features).project, features, self.X, dual))

    def _multiply(self, V: Floats) -> Floats:
        evaluate = partial(FeatureMap.evaluate, coefficients=self.basis_coefficients(V))
        return np.vstack([stacked(evaluate, self.features, part) for part in self._parts])


def _squared_lengths(features: FeatureMap, X: Rows) -> Floats:
    """|phi(x)|^2 itself, where `diagonal` has a bound that costs less."""
    parts = (features.transform(block) for _, block in blocks(X, features.size, features.kernel))
    return np.concatenate([np.einsum("ij,ij->i", own, own) for own in parts])
