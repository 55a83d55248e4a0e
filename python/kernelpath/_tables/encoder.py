"""All the columns' features, side by side.

A part is a few features of one column that share a width. It is a dict of plain values, so that it
can be stored: its `kind`, its `column`, and what the kind needs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _system
from .._select.problem import Fold
from .._tune.metric import Metric
from .._tune.pool import MOST_FEATURES
from .._typing import AnyArray, Floats, Indices
from .._validation import require_floats
from . import calendar, labels, numbers
from .columns import Column
from .main_time import main_time

Part = dict[str, Any]

# With this many missing cells in a column, the held-out rows show how those are predicted.
_KNOWN_GAPS = 32


@dataclass(frozen=True)
class Encoded:
    """The training rows' features, and how to encode others."""

    parts: list[Part]
    X: Floats
    owners: Indices  # for each feature, its part
    linear: Metric  # takes positions back to the columns' own spacing
    tempered: Metric  # the same, with long tails drawn in
    table: list[Column]
    summaries: Floats  # of the targets, whose means stand for many labels

    @property
    def columns(self) -> Indices:
        """For each feature, the table's column."""
        return np.array([part["column"] for part in self.parts])[self.owners]

    @property
    def roles(self) -> AnyArray:
        """For each feature, what it says of its column."""
        return np.array([part.get("role", part["kind"]) for part in self.parts])[self.owners]

    def under(self, folds: Callable[[], list[Fold]]) -> "Encoded":
        """With each row's label means from the first of these folds that holds it out."""
        if not len(places := np.unique(self.owners[self.roles == "means"])):
            return self
        X, given = self.X.copy(), folds()
        for place in places:
            column = self.table[self.parts[place]["column"]]
            means = labels.unseen_means(column.codes, len(column.levels) + 2, self.summaries, given)
            X[:, self.owners == place] = means
        return replace(self, X=X)


def parts_of(columns: list[Column], Y: Floats, weights: Floats) -> list[Part]:
    """Rows of weight 0 shape nothing. If the rows have a time, the last part is how much of it has
    elapsed since the latest.
    """
    found = []
    for j, column in enumerate(columns):
        is_label = column.kind == "label"
        own = _label_parts(column, Y, weights) if is_label else _number_parts(column, weights)
        found += [{**part, "column": j} for part in own]
    if (main := main_time(columns, weights)) is not None:
        times = columns[main].values[weights > 0]
        first, last = float(np.nanmin(times)), float(np.nanmax(times))
        found.append({"kind": "elapsed", "column": main, "last": last, "span": last - first})
    _require_room(found, len(weights))
    return found or [{"kind": "nothing", "column": 0}]


def encoded(
    parts: list[Part],
    columns: list[Column],
    Y: Floats,
    weights: Floats,
    folds: Callable[[], list[Fold]],
) -> Encoded:
    """A row's own target never enters its features."""
    blocks = [_features(part, columns[part["column"]]) for part in parts]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    rises = [parts[place].get("rises", np.ones((2, 1))) for place in owners]
    pieces = [own.shape[1] for own in rises]
    padded = np.array([np.pad(own, ((0, 0), (0, max(pieces) - own.shape[1]))) for own in rises])
    metrics = Metric(pieces, padded[:, 0]), Metric(pieces, padded[:, 1])
    parts = [{key: part[key] for key in part if key != "rises"} for part in parts]
    summaries = labels.summaries(Y, weights) if any(map(is_means, parts)) else Y[:, :0]
    return Encoded(parts, np.hstack(blocks), owners, *metrics, columns, summaries).under(folds)


def is_means(part: Part) -> bool:
    return part.get("role") == "means"


def _require_room(parts: list[Part], rows: int) -> None:
    count = sum(
        part["table"].shape[1] if "table" in part else 1 + (part["kind"] == "phase")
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
            require_floats(part["usual"], "a column's usual values", (numbers.STAND_INS,))
        if part["kind"] == "table":
            shape = len(part["levels"]) + 2, part["table"].shape[-1]
            require_floats(part["table"], "a column's table", shape)
            require_floats(part["novelty"], "a column's new labels", shape[:1])
    row = features(parts, columns * [Column(0, "label", np.full(1, np.nan))])
    require_floats(row, "a missing row's features", row.shape)
    return int(row.shape[1])


def table_rows(part: Part, column: Column) -> Indices:
    known = {level: row for row, level in enumerate(part["levels"])}
    return np.asarray(np.array([known.get(own, -1) for own in column.levels] + [-2])[column.codes])


def _features(part: Part, column: Column, are_bounded: bool = True) -> Floats:
    values = column.values
    match part["kind"]:
        case "position":
            filled = np.where(np.isnan(values), part["median"], values)
            reach = part["reach"] if are_bounded else 2 * [numbers.FAR]
            return numbers.positions(filled, part["knots"], reach)[:, None]
        case "missing":
            return np.isnan(values).astype(float)[:, None]
        case "infinite":
            return np.asarray(values == part["sign"] * np.inf, float)[:, None]
        case "phase":
            return calendar.phases(calendar.on_local_clock(values, part["zone"]), part["period"])
        case "table":
            return np.asarray(part["table"][table_rows(part, column)])
        case "elapsed":  # in spans, for a trend. One goes on for as long as it has been seen.
            spans = np.nan_to_num((values - part["last"]) / part["span"], nan=-0.5)
            return np.asarray(np.clip(spans, -2, 1))[:, None]
        case "nothing":
            return np.zeros((len(values), 1))
    raise ValueError(f"the encoder has a part of unknown kind {part['kind']!r}")


def _number_parts(column: Column, weights: Floats) -> Iterator[Part]:
    values, weights = column.values[weights > 0], weights[weights > 0]
    if 0 < (gaps := np.count_nonzero(np.isnan(values))) < len(values):
        yield {"kind": "missing"}
    for sign in (-1, 1):
        if 0 < np.count_nonzero(values == sign * np.inf) < len(values):
            yield {"kind": "infinite", "sign": sign}
    values, weights = values[np.isfinite(values)], weights[np.isfinite(values)]
    if len(values) and (values != values[0]).any():
        knots, *rises = numbers.knots_of(values, weights)
        median = numbers.median_of(values, weights)
        more: Part = {"reach": 2 * [numbers.overhang_of(column.kind)], "rises": np.array(rises)}
        more |= {"usual": numbers.usual_of(values, weights), "novelty": _novelty_of_gaps(gaps)}
        yield {"kind": "position", "knots": knots, "median": median, **more}
        if column.kind == "time":
            clock = calendar.on_local_clock(values, zone := column.zone())
            for period in calendar.periods_of(clock):
                yield {"kind": "phase", "period": period, "zone": zone}


def _novelty_of_gaps(count: Any) -> float:
    return max(1 - int(count) / _KNOWN_GAPS, 0.0)


def _label_parts(column: Column, Y: Floats, weights: Floats) -> Iterator[Part]:
    codes, count = column.codes, len(column.levels) + 2
    totals = np.bincount(codes, weights, count).astype(float)
    novelty = (totals == 0).astype(float)
    novelty[-2] = _novelty_of_gaps(np.count_nonzero(weights[codes == count - 2]))
    part: Part = {"kind": "table", "levels": list(column.levels), "novelty": novelty}
    if column.order:  # the parts of its ranks, as tables
        ranks = Column(column.name, "number", np.append(np.arange(count - 2.0), 2 * [np.nan]))
        for own in _number_parts(replace(column, kind="number"), weights):
            rises = {"rises": own["rises"]} if "rises" in own else {}
            yield {**part, "role": f"rank's {own['kind']}", "table": _features(own, ranks), **rises}
        if column.order == "declares":
            return
    if np.count_nonzero(totals) > labels.MOST_INDICATORS:
        means = labels.level_means(codes, count, labels.summaries(Y, weights), weights)
        yield {**part, "role": "means", "table": means}
        yield {**part, "role": "signs", "table": labels.signs(totals)}
    elif np.count_nonzero(totals) > 1:
        yield {**part, "role": "indicators", "table": labels.indicators(totals)}
