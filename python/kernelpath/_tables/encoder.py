"""All the columns' features, side by side.

A part is a few features of one column that share a width. It is a dict of plain values, so that it
can be stored: its `kind`, its `column`, and what the kind needs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _system
from .._select.problem import Fold
from .._tune.metric import Metric
from .._tune.pool import MOST_FEATURES
from .._typing import Floats, Indices
from .._validation import require_floats
from . import labels, numbers
from .columns import Column

Part = dict[str, Any]


@dataclass(frozen=True)
class Encoded:
    """The training rows' features, and how to encode others."""

    parts: list[Part]
    X: Floats
    owners: Indices  # for each feature, its part
    linear: Metric  # takes positions back to the columns' own spacing
    tempered: Metric  # the same, with long tails drawn in

    @property
    def columns(self) -> Indices:
        """For each feature, the table's column."""
        return np.array([part["column"] for part in self.parts])[self.owners]


def encoded(
    columns: list[Column], Y: Floats, weights: Floats, folds: Callable[[], list[Fold]]
) -> Encoded:
    """Rows of weight 0 shape nothing. A row's own target never enters its features."""
    found = []
    for j, column in enumerate(columns):
        if column.kind == "label":
            own = _label_parts(column, Y, weights, folds)
        else:
            own = _number_parts(column, weights)
        found += [{**part, "column": j} for part in own]
    found = found or [{"kind": "nothing", "column": 0}]
    _require_room(found, len(weights))

    blocks, rises = [], []
    for part in found:
        block = part.pop("unseen") if "unseen" in part else _features(part, columns[part["column"]])
        blocks.append(block)
        rises += block.shape[1] * [part.pop("rises", np.ones((2, 1)))]
    pieces = [own.shape[1] for own in rises]
    padded = np.array([np.pad(own, ((0, 0), (0, max(pieces) - own.shape[1]))) for own in rises])
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    metrics = Metric(pieces, padded[:, 0]), Metric(pieces, padded[:, 1])
    return Encoded(found, np.hstack(blocks), owners, *metrics)


def _require_room(parts: list[Part], rows: int) -> None:
    count = sum(
        part["table"].shape[1] if part["kind"] == "table" else 1 + (part["kind"] == "phase")
        for part in parts
    )
    if count > MOST_FEATURES:
        raise ValueError(
            f"X's columns make {count:,} features, with one for each of a column's few labels, and "
            f"widths are learned for at most {MOST_FEATURES:,}. Use fewer, or one width for all, "
            'from KernelRegressor or KernelClassifier with gamma="cv"'
        )
    _system.require_memory(16.0 * rows * count, "The table's features", "use fewer rows or columns")


def features(parts: list[Part], columns: list[Column], *, are_bounded: bool = True) -> Floats:
    """Of new rows, whose columns are of the training columns' kinds."""
    return np.hstack([_features(part, columns[part["column"]], are_bounded) for part in parts])


def known_levels(parts: list[Part]) -> dict[int, list[str]]:
    """For each column whose labels are read."""
    return {part["column"]: part["levels"] for part in parts if part["kind"] == "table"}


def count_features(parts: list[Part], columns: int) -> int:
    """Of stored parts, which are checked on the way."""
    for part in parts:
        if not 0 <= part["column"] < columns:
            raise ValueError(f"the encoder reads column {part['column']} of {columns}")
        if part["kind"] == "position":
            require_floats(part["knots"], "a column's knots", (max(part["knots"].size, 2),))
        if part["kind"] == "table":
            shape = len(part["levels"]) + 2, part["table"].shape[-1]
            require_floats(part["table"], "a column's table", shape)
    row = features(parts, columns * [Column(0, "label", np.full(1, np.nan))])
    require_floats(row, "a missing row's features", row.shape)
    return int(row.shape[1])


def _features(part: Part, column: Column, are_bounded: bool = True) -> Floats:
    values = column.values
    match part["kind"]:
        case "position":
            filled = np.where(np.isnan(values), part["median"], values)
            return numbers.positions(filled, part["knots"], are_bounded)[:, None]
        case "missing":
            return np.isnan(values).astype(float)[:, None]
        case "infinite":
            return np.asarray(values == part["sign"] * np.inf, float)[:, None]
        case "phase":
            return numbers.phases(values, part["period"])
        case "table":
            known = {level: row for row, level in enumerate(part["levels"])}
            rows = np.array([known.get(level, -1) for level in column.levels] + [-2])
            return np.asarray(part["table"][rows[column.codes]])
        case "nothing":
            return np.zeros((len(values), 1))
    raise ValueError(f"the encoder has a part of unknown kind {part['kind']!r}")


def _number_parts(column: Column, weights: Floats) -> Iterator[Part]:
    values, weights = column.values[weights > 0], weights[weights > 0]
    if 0 < np.count_nonzero(np.isnan(values)) < len(values):
        yield {"kind": "missing"}
    for sign in (-1, 1):
        if 0 < np.count_nonzero(values == sign * np.inf) < len(values):
            yield {"kind": "infinite", "sign": sign}
    values, weights = values[np.isfinite(values)], weights[np.isfinite(values)]
    if len(values) and (values != values[0]).any():
        knots, *rises = numbers.knots_of(values, weights)
        median = numbers.median_of(values, weights)
        yield {"kind": "position", "knots": knots, "median": median, "rises": np.array(rises)}
        for period in numbers.periods_of(values) if column.kind == "time" else ():
            yield {"kind": "phase", "period": period}


def _label_parts(
    column: Column, Y: Floats, weights: Floats, folds: Callable[[], list[Fold]]
) -> Iterator[Part]:
    codes, count = column.codes, len(column.levels) + 2
    totals = np.bincount(codes, weights, count).astype(float)
    part: Part = {"kind": "table", "levels": list(column.levels)}
    if np.count_nonzero(totals) > labels.MOST_INDICATORS:
        Y = labels.summaries(Y, weights)
        unseen = labels.unseen_means(codes, count, Y, folds())
        if unseen.any():
            yield {**part, "table": labels.level_means(codes, count, Y, weights), "unseen": unseen}
    elif np.count_nonzero(totals) > 1:
        yield {**part, "table": labels.indicators(totals)}
