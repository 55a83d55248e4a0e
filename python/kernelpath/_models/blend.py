"""A weighted mean of models, each of which sees the features through a metric of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._tune.metric import Metric
from .._typing import Floats, Indices, Stored
from .._validation import check_points
from .coding import Coding
from .expansions import Expansion


@dataclass(frozen=True)
class Link:
    """From a model's values, (rows, k), to the targets' own scale."""

    slopes: Floats | None = None  # of a trend in the last feature, which is the time
    logged: Indices | None = None  # the targets whose mean is exp(a + b min(value, cap))
    curves: Floats | None = None  # their a, b and cap

    def __call__(self, values: Floats, trend: Floats | float) -> Floats:
        linked = values + trend
        if self.curves is not None:
            a, b, cap = self.curves
            overshoot = np.maximum(values[:, self.logged] - cap, 0)
            linked[:, self.logged] = np.exp(a + b * (linked[:, self.logged] - overshoot))
        return linked

    def trend(self, times: Floats) -> Floats | float:
        return 0.0 if self.slopes is None else np.outer(times, self.slopes)


@dataclass(frozen=True)
class Term:
    features: Indices  # those that it reads
    metric: Metric
    model: Expansion
    link: Link

    def points(self, X: Floats) -> Floats:
        return np.asarray(check_points(self.metric(X.take(self.features, axis=1))))

    def unlinked(self, X: Floats) -> Floats:
        return self.model.values(self.points(X)).reshape(len(X), -1)

    def noise_factors(self, linked: Floats) -> Floats:
        """What the noise is proportional to: the mean on a log scale, and its root for counts."""
        factors = np.sqrt(linked) if self.model.has_log_link else np.ones_like(linked)
        if (logged := self.link.logged) is not None:
            factors[:, logged] = linked[:, logged]
        return factors


@dataclass(frozen=True)
class Blend:
    shares: Floats  # the largest first
    terms: list[Term]
    limits: Any = np.inf  # (terms, 1, k): how far each may lie from their median
    floor: Any = -np.inf  # for each target
    coding: Coding | None = None  # which makes logits of the mean

    def values(self, X: Floats) -> Floats:
        return self.mean(self.linked([term.unlinked(X) for term in self.terms], X[:, -1]))

    def linked(self, each: list[Floats], times: Floats) -> Floats:
        links = [term.link for term in self.terms]
        return np.array(
            [link(own, link.trend(times)) for link, own in zip(links, each, strict=True)]
        )

    def mean(self, each: Floats) -> Floats:
        """Of the terms' linked values. It is shaped as the targets were."""
        mean = np.maximum((self.shares[:, None, None] * self._held(each)).sum(axis=0), self.floor)
        mean = mean.reshape(len(mean), *np.shape(self.terms[0].model.intercept))
        return np.asarray(mean) if self.coding is None else self.coding.logits(mean)

    def disagreements(self, each: Floats) -> Floats:
        """With shape (rows, k, terms). Their squares add up to the terms' variance."""
        each = np.moveaxis(self._held(each), 0, -1)
        return np.asarray((each - (each @ self.shares)[..., None]) * np.sqrt(self.shares))

    def _held(self, each: Floats) -> Floats:
        if np.isinf(self.limits).all():
            return each
        middle = np.median(each, axis=0)
        return np.asarray(np.clip(each, middle - self.limits, middle + self.limits))

    def state(self) -> Stored:
        """Without the models, which are stored with their fits."""
        terms = [[own.features, vars(own.metric), vars(own.link)] for own in self.terms]
        return vars(self) | {"terms": terms, "coding": self.coding and self.coding.state()}

    @classmethod
    def restored(cls, stored: Stored, models: list[Expansion]) -> "Blend":
        terms = [
            Term(features, Metric(**metric), model, Link(**link))
            for (features, metric, link), model in zip(stored["terms"], models, strict=True)
        ]
        stored = stored | {"terms": terms, "coding": Coding.restored(stored["coding"] or {})}
        return cls(**stored)
