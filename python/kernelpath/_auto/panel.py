"""A blend with its members' fits, and with what its held-out rows say of it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from .._fit.fitted import Fit
from .._fit.out_of_fold import OutOfFold
from .._models.blend import Blend
from .._models.intervals import require_residuals
from .._models.queries import AnyDoubt, Query
from .._tables.numbers import PIECES
from .._typing import Floats, Indices, Stored
from .._validation import require_floats, require_shape

# In pieces between knots: about the whole of a column's range.
_MOST_BACK = PIECES


class Member(NamedTuple):
    arguments: dict[str, Any]  # of the batch estimator whose fit it is
    fit: Fit


@dataclass(frozen=True)
class Panel:
    """The fields are part of the stored format."""

    blend: Blend
    members: list[Member]  # one for each of its terms
    optimisms: list[float]  # of their races
    scores: Bunch | None
    residuals: dict[str, Floats] | None = None
    misses: Floats | None = None  # at the leader's witnesses, over its noise factors
    out_of_fold: OutOfFold | None = None
    held: Indices | None = None  # the features in which its held-out rows lay beyond the others
    horizon: float | None = None  # how far in time they did, if they were later
    disagreements: Floats | None = None  # of the members, measured as the misses are

    def query(self, X: Floats, unbounded: Floats) -> Query:
        """Of the rows' features, and the same where they go on beyond the training range."""
        blend, leader = self.blend, self.blend.terms[0]
        points, each = leader.points(X), [term.unlinked(X) for term in blend.terms]
        # The prediction stops changing beyond that range, and the truth does not.
        if self.held is not None:  # there the misses have shown by how much
            unbounded = np.where(np.isin(np.arange(X.shape[1]), self.held), X, unbounded)
        beyond = leader.points(unbounded) - points
        drift = 2 - 2 * leader.model.kernel.operator(beyond, np.zeros_like(beyond[:1])).entries()
        variances = self._doubt.variances(points) + np.maximum(drift, 0)
        linked = blend.linked(each, X[:, -1])
        mean, factors = blend.mean(linked).reshape(len(X), -1), leader.noise_factors(linked[0])
        if self.horizon is not None:  # further ahead, errors grow as a random walk's do
            factors *= np.sqrt(np.maximum(X[:, -1:] / self.horizon, 1))
        if self.disagreements is None:
            return Query(self._doubt, points, mean, variances, factors)
        gaps = blend.disagreements(linked), self._overshoots(X, unbounded, mean)
        return Query(self._doubt, points, mean, variances, factors, np.dstack(gaps))

    def _overshoots(self, X: Floats, unbounded: Floats, mean: Floats) -> Floats:
        """How far the prediction moves over as long a way back as the rows lie beyond the range."""
        moves, rows = np.zeros_like(mean), np.flatnonzero((unbounded != X).any(axis=1))
        if len(rows):
            back = X[rows] - np.clip(unbounded[rows] - X[rows], -_MOST_BACK, _MOST_BACK)
            moves[rows] = self.blend.values(back).reshape(len(rows), -1) - mean[rows]
        return moves

    @cached_property
    def _doubt(self) -> AnyDoubt:
        """The leading member's, with the misses of the whole model."""
        assert self.misses is not None
        evidence = (fit := self.members[0].fit).require_evidence("return_std")
        return fit.doubt(replace(evidence, misses=self.misses, disagreements=self.disagreements))

    def state(self) -> Stored:
        """Without the members."""
        own = {own.name: getattr(self, own.name) for own in fields(self) if own.name != "members"}
        out_of_fold = self.out_of_fold and vars(self.out_of_fold)
        return own | {"blend": self.blend.state(), "out_of_fold": out_of_fold}

    @classmethod
    def restored(cls, stored: Stored, members: list[Member]) -> "Panel":
        blend = Blend.restored(stored["blend"], [own.fit.model for own in members])
        out_of_fold = (own := stored["out_of_fold"]) and OutOfFold(**own)
        stored = stored | {"blend": blend, "out_of_fold": out_of_fold}
        return cls(**stored, members=members)

    def check(self, d: int, shape: tuple[int, ...]) -> None:
        """Against d features, and the shape of one row's values."""
        require_floats(self.blend.shares, "estimator_weights_", (len(self.members),))
        for member in self.members:
            member.fit.check()
        if self.blend.coding is not None:
            self.blend.coding.check(self.members[0].fit.model.coefficients)
        require_floats(self.blend.values(np.zeros((1, d))), "a prediction", (1, *shape))
        if self.residuals is not None:
            require_residuals(self.residuals, int(np.prod(shape)))
        if (evidence := self.members[0].fit.evidence) is not None:
            require_shape(self.misses, "the blend's held-out misses", evidence.misses.shape)
            if self.disagreements is not None:
                require_floats(self.disagreements, "the disagreements", evidence.misses.shape)
        if self.out_of_fold is not None:
            self.out_of_fold.check(shape)
