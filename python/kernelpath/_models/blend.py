"""A weighted mean of models, each of which sees the features through a metric of its own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._tune.metric import Metric
from .._typing import Floats, Stored
from .._validation import check_points
from .expansions import Expansion


class Term(NamedTuple):
    share: float
    metric: Metric
    model: Expansion

    def values(self, X: Floats) -> Floats:
        return self.share * self.model.values(check_points(self.metric(X)))


@dataclass(frozen=True)
class Blend:
    shares: Floats  # the largest first
    metrics: list[Metric]
    models: list[Expansion]

    @property
    def terms(self) -> list[Term]:
        return [Term(*own) for own in zip(self.shares, self.metrics, self.models, strict=True)]

    def values(self, X: Floats) -> Floats:
        return np.asarray(sum(term.values(X) for term in self.terms))

    def state(self) -> Stored:
        """Without the models, which are stored with their fits."""
        return {"estimator_weights_": self.shares, "_metrics": list(map(vars, self.metrics))}

    @classmethod
    def restored(cls, stored: Stored, models: list[Expansion]) -> "Blend":
        metrics = [Metric(**metric) for metric in stored.pop("_metrics")]
        return cls(stored.pop("estimator_weights_"), metrics, models)
