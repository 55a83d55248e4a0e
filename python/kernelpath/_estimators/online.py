"""What the online regressor and classifier share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._data.schema import Schema, training_rows
from .._online.classes import Classes
from .._online.learning import begun, learned
from .._online.order import are_sorted
from .._online.stream import Stream
from .._sketches.choice import wants_sketch
from .._typing import Floats, Rows
from .._validation import check_flag, check_seed, check_weights, is_default
from .base import Estimator, fitted
from .outputs import gradient


@dataclass(kw_only=True, eq=False, repr=False)
class OnlineEstimator(Estimator):
    kernel: Any = "rbf"
    gamma: Any = "spread"
    degree: int = 3
    coef0: float = 1.0
    step: str | float = "auto"
    decay: float = 0.0
    average: str | bool = "auto"
    horizon: int | None = None
    fit_intercept: bool = True
    forgetting: str | float = 0.0
    n_components: int | None = None
    sketch: str = "nystroem"
    centers: Any = None
    shuffle: bool | str = "auto"
    random_state: Any = 0

    _FIT = Stream

    dual_coef_, intercept_ = fitted("model.coefficients"), fitted("model.intercept")
    X_fit_, gamma_ = fitted("model.X"), fitted("model.gamma")
    step_, average_ = fitted("leader.step"), fitted("leader.average")
    forgetting_, running_error_ = fitted("leader.forgetting"), fitted("leader.error")
    race_, n_samples_seen_ = fitted("race"), fitted("rows")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked_chunk(
        self, stream: Stream | None, X: Any, sample_weight: Any
    ) -> tuple[Schema, Rows, Floats]:
        in_blocks = wants_sketch(self.n_components, self.centers)
        if stream is None:
            schema, X = training_rows(X, type(self).__name__, self.kernel, in_blocks=in_blocks)
            return schema, X, check_weights(sample_weight, X.shape[0])
        for name, then in stream.arguments.items():
            if (now := getattr(self, name)) is not then and not _equal(now, then):
                raise ValueError(
                    f"{name} has changed from {then!r} to {now!r} since the stream began: "
                    "set it back, or call fit to begin again"
                )
        X, given = stream.schema.new_rows(X, in_blocks=in_blocks), np.asarray(sample_weight)
        if given.shape in ((), X.shape[:1]) and given.dtype.kind in "biuf" and not given.any():
            return stream.schema, X, np.zeros(X.shape[0])  # only the whole stream needs a weight
        return stream.schema, X, check_weights(sample_weight, X.shape[0])

    def _begun(
        self,
        schema: Schema,
        X: Rows,
        targets: Floats,
        weights: Floats,
        classes: Classes | None = None,
        *,
        whole: bool,
    ) -> Stream:
        if not is_default(self.shuffle, "auto"):
            check_flag(self.shuffle, "shuffle")
        return begun(self._arguments(), schema, X, targets, weights, classes, whole=whole)

    def _learn(
        self, stream: Stream, X: Rows, targets: Floats, weights: Floats, whole: bool
    ) -> None:
        """A row of weight 0 is as if it never came. The rows of `fit` are the `whole` stream."""
        rows, Y, shuffles = np.flatnonzero(weights), targets.reshape(len(weights), -1), self.shuffle
        if whole and isinstance(shuffles, str):  # forgetting means the order
            shuffles = (stream.settings["keeps"] == 1).all() and are_sorted(X, Y, rows)
        if whole and shuffles:
            rows = np.random.default_rng(check_seed(self.random_state)).permutation(rows)
        self._kept = learned(stream, X, Y, weights, rows)

    def predict_gradient(self, X: Any) -> Floats:
        """Return the derivative by each feature, as `KernelRegressor.predict_gradient` does."""
        return gradient(self._kept_fit, X)


def _equal(one: Any, other: Any) -> bool:
    if sparse.issparse(one) and sparse.issparse(other):
        return bool(one.shape == other.shape and (one != other).nnz == 0)
    if isinstance(one, list) and isinstance(other, list):  # its rows may differ in length
        return len(one) == len(other) and all(map(_equal, one, other))
    return np.array_equal(one, other)
