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
    terms: list[Term]  # the largest share first

    @property
    def shares(self) -> Floats:
        return np.array([term.share for term in self.terms])

    def values(self, X: Floats) -> Floats:
        return np.asarray(sum(term.values(X) for term in self.terms))

    def state(self) -> Stored:
        """Without the models, which are stored with their fits."""
        metrics = [vars(term.metric) for term in self.terms]
        return {"estimator_weights_": self.shares, "_metrics": metrics}

    @classmethod
    def restored(cls, stored: Stored, models: list[Expansion]) -> "Blend":
        metrics = [Metric(**metric) for metric in stored.pop("_metrics")]
        parts = zip(stored.pop("estimator_weights_"), metrics, models, strict=True)
        return cls([Term(*own) for own in parts])
