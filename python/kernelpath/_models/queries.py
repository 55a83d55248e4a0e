"""How sure a fitted regression is of some new rows. Every array has the axes (rows, k) first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from .._typing import Floats, Indices, Points
from .._uncertainty.doubt import Doubt
from .._uncertainty.sketched import SketchDoubt
from .intervals import signed_quantiles

AnyDoubt = Doubt | SketchDoubt


class Unknown(NamedTuple):
    """What the cells that a model has no experience of might do to its predictions."""

    effects: Floats  # (rows, k, draws): their squares add up to the variance
    causes: Indices  # rows with the same one have the same effect


@dataclass(frozen=True)
class Query:
    doubt: AnyDoubt
    points: Points  # as the kernel sees them
    mean: Floats
    variances: Floats  # of the Gaussian process, before the scale
    factors: Floats | float = 1.0  # that the noise is proportional to, and the misses divided by
    disagreements: Floats | None = None  # (rows, k, members): of a blend, as `Unknown.effects`
    unknown: Unknown | None = None

    def deviations(self) -> Floats:
        return np.hypot(self._unscaled * self.doubt.scales * self.factors, self._of_unknown)

    def quantiles(self, levels: Floats) -> Floats:
        """With a last axis for the levels."""
        spreads, every = self.doubt.spreads, np.append(0.5, levels)
        scores = signed_quantiles(every, spreads.scores, spreads.weights, spreads.skews)
        widths = spreads(self.points, self.mean, self._unscaled) * self.factors
        middle, *others = scores[:, None] * widths
        normal = ndtri(levels)[:, None, None]
        reaches = np.sign(normal) * np.hypot(others - middle, normal * self._of_unknown)
        return np.asarray(np.moveaxis(self.mean + middle + reaches, 0, -1))

    def correlations(self) -> Floats:
        """With a last axis for the rows again."""
        deviations, count = self.deviations(), len(self.mean)
        deviations[deviations == 0] = np.inf
        shares = self.doubt.scales * self.factors / deviations
        found = np.empty((*deviations.shape, count))
        for targets, covariance, noise in self.doubt.covariances(self.points):
            for j in np.flatnonzero(targets).tolist():
                # Each row keeps its own variance, which on many rows is the better estimate.
                wanted, own = np.maximum(self.variances[:, j] - noise, 0), covariance.diagonal()
                sizes = shares[:, j] * np.sqrt(wanted / np.where(own > 0, own, np.inf))
                found[:, j] = sizes[:, None] * covariance * sizes
        gaps = None if self.disagreements is None else self._gaps * shares[..., None]
        for j, own in enumerate(found.swapaxes(0, 1)):
            if gaps is not None:
                own += gaps[:, j] @ gaps[:, j].T
            if self.unknown is not None:
                effects = self.unknown.effects[:, j] / deviations[:, [j]]
                causes = self.unknown.causes
                own += (effects @ effects.T) * (causes[:, None] == causes)
            np.fill_diagonal(own, 1)
        return found

    @property
    def _gaps(self) -> Floats:
        """The disagreements, in the unit of the process."""
        assert self.disagreements is not None
        return self.disagreements / np.asarray(self.doubt.units * self.factors)[..., None]

    @property
    def _unscaled(self) -> Floats:
        gaps = 0 if self.disagreements is None else np.square(self._gaps).sum(axis=-1)
        return np.sqrt(self.variances + gaps)

    @property
    def _of_unknown(self) -> Floats | float:
        return 0.0 if self.unknown is None else np.hypot.reduce(self.unknown.effects, axis=-1)


@dataclass(frozen=True)
class Queries:
    """It answers as a `Query` does, from independent ones for some rows and targets each."""

    parts: list[tuple[Indices, Indices, "Query | Queries"]]
    shape: tuple[int, int]

    @property
    def mean(self) -> Floats:
        return self._gathered(lambda query: query.mean)

    def deviations(self) -> Floats:
        return self._gathered(lambda query: query.deviations())

    def quantiles(self, levels: Floats) -> Floats:
        return self._gathered(lambda query: query.quantiles(levels), len(levels))

    def correlations(self) -> Floats:
        found = np.zeros((*self.shape, self.shape[0]))
        for rows, targets, query in self.parts:
            found[np.ix_(rows, targets, rows)] = query.correlations()
        return found

    def _gathered(self, answer: Callable[[Any], Floats], *more: int) -> Floats:
        found = np.empty((*self.shape, *more))
        for rows, targets, query in self.parts:
            found[np.ix_(rows, targets)] = answer(query)
        return found
