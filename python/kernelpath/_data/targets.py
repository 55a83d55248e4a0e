"""y as real columns, with its weights. The validation rows follow the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._models.coding import Coding
from .._times import Units, counted, time_units
from .._typing import AnyArray, Floats, Indices
from .._validation import check_targets, check_weights
from .labels import check_labels, class_factors, class_indices, signed_targets, weighted_classes
from .multilabel import check_indicators, combinations, is_multilabel, label_factors, row_factors

# From labels to their targets of +-1, and to what multiplies their rows' weights.
Coder = Callable[[AnyArray], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Targets:
    y: AnyArray  # of the training rows: amounts or labels
    values: Floats  # 1-D or 2-D, as the model's values will be
    weights: Floats
    sample_weights: Floats  # the same, without the classes' factors
    validation_weights: Floats | None = None  # None is ones
    coding: Coding | None = None  # of classes
    units: Units = field(default_factory=dict)  # of times
    known: Indices | None = None  # the training rows that had a y, if some had NaN

    @property
    def columns(self) -> Floats:
        return self.values.reshape(len(self.values), -1)

    @property
    def Y(self) -> Floats:
        """The training rows' columns."""
        return self.columns[: len(self.y)]

    @property
    def strata(self) -> AnyArray | None:
        """What shuffled folds share out evenly."""
        if self.coding is None:
            return None
        return combinations(self.y) if self.coding.multilabel else self.y


def amount_targets(y: Any, rows: int, sample_weight: Any, y_val: Any, held_out: int) -> Targets:
    """Dates and durations are counted in the unit of y. See `gaps.py` for NaN."""
    units, values = time_units(y), (y := check_targets(y, rows, has_gaps=True))
    weights = check_weights(sample_weight, rows)
    if y_val is not None:
        y_val = check_targets(counted(y_val, "y_val", units), held_out, "y_val", has_gaps=True)
        if y_val.shape[1:] != y.shape[1:]:
            raise ValueError(f"y_val has shape {y_val.shape}, but y has shape {y.shape}")
        values = np.concatenate([y, y_val])
    return Targets(y, values, weights, weights, units=units)


def class_targets(
    y: Any,
    rows: int,
    sample_weight: Any,
    y_val: Any,
    held_out: int,
    *,
    class_weight: Any = None,
    is_heavy: bool,
) -> Targets:
    """Of labels, or of a 0/1 matrix. See `require_room` for `is_heavy`."""
    has_many = is_multilabel(y)
    y = (check_indicators if has_many else check_labels)(y, rows)
    sample_weights = check_weights(sample_weight, rows)
    if has_many:
        coding, encode = _label_coder(y, sample_weights, class_weight)
    else:
        coding, encode = _class_coder(y, sample_weights, class_weight, is_heavy)
    (values, factors), shares = encode(y), None
    with np.errstate(over="ignore"):
        weights = check_weights(sample_weights * factors, rows)
    if y_val is not None:
        more, shares = encode(_validation_labels(y_val, held_out, coding))
        if not shares.any():
            raise ValueError("y_val has only classes whose weight is 0")
        values = np.concatenate([values, more])
    return Targets(y, values, weights, sample_weights, shares, coding)


def _class_coder(
    y: AnyArray, weights: Floats, class_weight: Any, is_heavy: bool
) -> tuple[Coding, Coder]:
    coding = Coding(*weighted_classes(y, weights))
    fitted, used = coding.classes[coding.fitted], weights > 0
    totals = np.bincount(class_indices(y, fitted)[used], weights[used]).astype(float)
    factors = np.append(class_factors(class_weight, fitted, totals, y), 0)

    def encode(labels: AnyArray) -> tuple[Floats, Floats]:
        indices = class_indices(labels, fitted)  # -1, and so a factor of 0, for the others
        return signed_targets(indices, len(fitted), is_heavy=is_heavy), factors[indices]

    return coding, encode


def _label_coder(Y: Indices, weights: Floats, class_weight: Any) -> tuple[Coding, Coder]:
    coding = Coding(np.arange(Y.shape[1]), np.ones(Y.shape[1], bool), multilabel=True)
    factors = label_factors(class_weight, Y, weights)
    return coding, lambda labels: (2.0 * labels - 1, row_factors(factors, labels))


def _validation_labels(y_val: Any, rows: int, coding: Coding) -> AnyArray:
    if coding.multilabel:
        labels, count = check_indicators(y_val, rows, "y_val"), len(coding.classes)
        if labels.shape[1:] != (count,):
            raise ValueError(f"y_val has shape {labels.shape}, but y has {count} labels")
        return labels
    labels = check_labels(y_val, rows, "y_val")
    if (unknown := class_indices(labels, coding.classes) < 0).any():
        raise ValueError(f"y_val has labels that y lacks: {np.unique(labels[unknown])}")
    return labels
