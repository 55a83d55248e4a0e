"""A stream's classes, whose weights may follow their shares so far."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.labels import class_factors, class_indices, signed_targets, weighted_classes
from .._models.coding import Coding
from .._typing import AnyArray, Floats, Stored
from .._validation import check_choice, require_floats


@dataclass(frozen=True)
class Classes:
    coding: Coding
    factors: Floats  # `class_weight`
    totals: Floats  # each class's weight so far, if they are "balanced"

    @classmethod
    def first(
        cls, y: AnyArray, weights: Floats, listed: AnyArray | None, class_weight: Any, loss: Any
    ) -> "Classes":
        """Those that are `listed`, or else those of the first chunk."""
        if listed is not None and len(listed) < 2:
            raise ValueError("classes has only 1 class, and 2 are needed")
        if listed is None:
            labels, fitted = weighted_classes(y, weights)
        else:
            labels, fitted = listed, np.ones(len(listed), bool)
        ones = np.ones(fitted.sum())
        factors = class_factors(class_weight, labels[fitted], ones, labels)
        is_logistic = check_choice(loss, "loss", ("squared", "logistic")) == "logistic"
        return cls(Coding(labels, fitted, logistic=is_logistic), factors, 0 * ones)

    def encoded(
        self, y: AnyArray, weights: Floats, *, are_balanced: bool
    ) -> tuple["Classes", Floats, Floats]:
        """The classes after this chunk, its targets, and its rows' weights times their classes'."""
        indices = class_indices(y, self.coding.classes[self.coding.fitted])
        if (unknown := (indices < 0) & (weights > 0)).any():
            raise ValueError(
                f"y has labels that are not in classes, or that had no weight in fit: "
                f"{np.unique(y[unknown])}"
            )
        targets = signed_targets(indices, count := len(self.factors))
        with np.errstate(over="ignore", invalid="ignore"):
            if not are_balanced:
                return self, targets, weights * self.factors[indices]
            # A class's weight is as it stands once each row has arrived.
            arrivals = np.where(indices[:, None] == np.arange(count), weights[:, None], 0)
            totals = np.cumsum(np.vstack([self.totals, arrivals]), axis=0)[1:]
            mean_total = totals.sum(axis=1) / np.count_nonzero(totals, axis=1)
            own_total = totals[np.arange(len(indices)), indices]
            weighted = np.where(weights > 0, weights / own_total * mean_total, 0)
        return replace(self, totals=totals[-1].copy()), targets, weighted

    def state(self) -> Stored:
        return self.coding.state() | {"_class_factors": self.factors, "_class_totals": self.totals}

    @classmethod
    def restored(cls, stored: Stored) -> "Classes | None":
        if (coding := Coding.restored(stored)) is None:
            return None
        return cls(coding, stored.pop("_class_factors"), stored.pop("_class_totals"))

    def check(self, coefficients: Floats) -> None:
        self.coding.check(coefficients)
        require_floats(self.factors, "the class weights", shape := (self.coding.fitted.sum(),))
        require_floats(self.totals, "the class totals", shape)
