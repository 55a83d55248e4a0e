"""What `fit_table` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from .._data.schema import Schema
from .._fit.fitted import Fit
from .._fit.out_of_fold import OutOfFold
from .._models.coding import Coding
from .._models.intervals import half_widths
from .._models.queries import Queries, Unknown
from .._storage.state import State
from .._tables.columns import Column, as_table, read_columns
from .._tables.encoder import Part, count_features, features, known_levels
from .._tables.forms import conformed
from .._tables.numbers import STAND_INS
from .._tables.spelling import Form
from .._tables.unknown import UnknownCells, unknown_cells
from .._typing import Floats, Indices, Mask, Stored
from .._validation import require_floats, require_shape
from .importances import importances
from .panel import Member, Panel

_ENCODER_KEYS = "_forms", "_parts", "_columns"
_KEYS = "_sample", "_importances", "n_components_", "n_products_", "attempts_"


class Encoder(NamedTuple):
    """From a table like the training one to its features."""

    forms: list[Form]
    parts: list[Part]
    columns: Indices  # each feature's

    def read(self, schema: Schema, X: Any, name: str = "X") -> list[Column]:
        schema.compare(table := as_table(X, name), name)
        return conformed(read_columns(table, name), self.forms, known_levels(self.parts), name)

    def features(self, schema: Schema, X: Any) -> Floats:
        return features(self.parts, self.read(schema, X))


@dataclass(frozen=True)
class TableFit:
    """Rows after the last training time get the `forecast`, if there is one."""

    schema: Schema
    encoder: Encoder
    panel: Panel
    forecast: Panel | None
    sample: Floats  # some rows' features, to shuffle
    shuffled: Floats | None  # a sketch keeps no rows, so it has the importances themselves
    n_components: int | None
    n_products: int
    attempts: list[Bunch]
    coding: Coding | None = None

    @property
    def n_neighbors(self) -> int | None:
        return self.panel.members[0].fit.model.n_neighbors

    @property
    def residuals(self) -> dict[str, Floats] | None:
        return self.panel.residuals

    @property
    def out_of_fold(self) -> OutOfFold | None:
        return self.panel.out_of_fold

    @property
    def floor(self) -> Any:
        return np.reshape(self.panel.blend.floor, np.shape(self.panel.blend.floor) and self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.panel.members[0].fit.model.coefficients.shape[1:]

    def _served(self, X: Floats) -> Iterator[tuple[Panel, Mask | slice]]:
        """Each panel that has some of these features' rows, and which."""
        is_later = X[:, -1] > 0
        if self.forecast is None or not is_later.any():
            yield self.panel, slice(None)
            return
        yield self.forecast, is_later
        if not is_later.all():
            yield self.panel, ~is_later

    def _gathered(self, X: Floats, answer: Callable[[Panel, Any], Any]) -> Floats:
        values = np.empty((len(X), *self.shape))
        for panel, rows in self._served(X):
            values[rows] = answer(panel, rows)
        return values

    def values(self, X: Any) -> Floats:
        own = self.encoder.features(self.schema, X)
        return self._gathered(own, lambda panel, rows: panel.blend.values(own[rows]))

    def half_widths(self, X: Any, coverage: float) -> Floats:
        own = self.encoder.features(self.schema, X)
        return self._gathered(own, lambda panel, _: half_widths(coverage, **panel.residuals or {}))

    def query(self, X: Any, wanted: str, on_gpu: bool = False) -> Queries:
        self.panel.members[0].fit.require_evidence(wanted)
        parts, columns = self.encoder.parts, self.encoder.read(self.schema, X)
        own, free = features(parts, columns), features(parts, columns, are_bounded=False)
        cells = list(unknown_cells(parts, columns))
        targets = np.arange(np.prod(self.shape, dtype=int))
        each: list[Any] = []
        for panel, served in self._served(own):
            query, rows = panel.query(own[served], free[served]), np.arange(len(own))[served]
            if cells:
                query = replace(query, unknown=self._unknown(panel, own, rows, query.mean, cells))
            each.append((rows, targets, query))
        return Queries(each, (len(own), len(targets)))

    def _unknown(
        self, panel: Panel, X: Floats, rows: Indices, mean: Floats, cells: list[UnknownCells]
    ) -> Unknown:
        """How some rows' predictions move as usual values stand in for their unknown cells."""
        variances = np.max([own.variances[rows] for own in cells], axis=0)
        effects, moved = np.zeros((*mean.shape, STAND_INS)), np.flatnonzero(variances)
        X, sizes = X[rows[moved]], np.sqrt(variances[moved, None] / STAND_INS)
        for draw in range(STAND_INS if len(moved) else 0):
            for own in cells:
                places = own.variances[rows[moved]] > 0, self.encoder.columns == own.column
                X[np.ix_(*places)] = own.stand_ins[draw]
            values = panel.blend.values(X).reshape(len(X), -1)
            effects[moved, :, draw] = sizes * (values - mean[moved])
        causes = np.column_stack([own.causes[rows] for own in cells])
        return Unknown(effects, np.unique(causes, axis=0, return_inverse=True)[1].ravel())

    def importances(self) -> Floats:
        if self.shuffled is not None:
            return self.shuffled.copy()
        return importances(self.panel.blend, self.sample, self.encoder.columns, self.schema.width)

    @property
    def panels(self) -> list[Panel]:
        return [self.panel] if self.forecast is None else [self.panel, self.forecast]

    def state(self) -> Stored:
        own = self.sample, self.shuffled, self.n_components, self.n_products, self.attempts
        stored = self.schema.state() | dict(zip(_KEYS, own, strict=True))
        stored |= dict(zip(_ENCODER_KEYS, self.encoder, strict=True))
        members = (member for panel in self.panels for member in panel.members)
        stored["_members"] = [State(arguments, fit.state()) for arguments, fit in members]
        stored["_panels"] = [panel.state() for panel in self.panels]
        return stored | (self.coding.state() if self.coding else {})

    @classmethod
    def restored(cls, stored: Stored, owner: str) -> "TableFit":
        schema, coding = Schema.restored(stored, owner), Coding.restored(stored)
        encoder = Encoder(*map(stored.pop, _ENCODER_KEYS))
        inner, states = member_name(coding), stored.pop("_members")
        members = [Member(given, Fit.restored(own, inner)) for given, own in states]
        first, *later = stored.pop("_panels")
        count = len(first["optimisms"])
        panel = Panel.restored(first, members[:count])
        forecast = Panel.restored(later[0], members[count:]) if later else None
        values: list[Any] = [*map(stored.pop, _KEYS), coding]
        return cls(schema, encoder, panel, forecast, *values)

    def check(self) -> None:
        """Raise at the first part that disagrees with the others."""
        (forms, parts, columns), count = self.encoder, self.schema.width
        d = count_features(parts, count)
        require_floats(self.sample, "the sample of rows", (len(self.sample), d))
        require_shape(columns, "the features' columns", (d,))
        if len(forms) != count or not set(columns.tolist()) <= set(range(count)):
            raise ValueError(f"the encoder does not match n_features_in_ = {count}")
        for panel in self.panels:
            panel.check(d, self.shape)
        if self.shuffled is not None or not len(self.sample):
            require_floats(self.shuffled, "the importances", (count,))
        if self.coding is not None:
            self.coding.check(self.panel.members[0].fit.model.coefficients)


def member_name(coding: Coding | None) -> str:
    return "KernelRegressor" if coding is None else "KernelClassifier"
