"""What one pass has learned so far."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .. import _core
from .._data.schema import Schema
from .._models.coding import Coding
from .._models.expansions import Expansion, restored_model
from .._typing import Floats, Stored
from .._validation import check_integer, require_floats
from .classes import Classes
from .growth import Room
from .opening import Opening

_KEYS = "_arguments", "_settings", "_state", "_updates", "_plan"


@dataclass(frozen=True)
class Stream:
    """The model's sum is over the rows of positive weight so far, or over a sketch's basis.

    With a sketch `updates` has a row for each feature: the sum of that feature times the rows'.
    """

    schema: Schema
    model: Expansion
    arguments: dict[str, Any]  # as they were when it began
    settings: dict[str, Any]  # of the core's `Stream`
    sums: dict[str, Any]  # its state
    updates: Floats
    plan: dict[str, int] | None  # the `size` and `seed` of centres, which wait for `rows` points
    opening: Opening | None = None
    classes: Classes | None = None
    room: Room = field(default_factory=Room)  # which is not stored

    @property
    def coding(self) -> Coding | None:
        return self.classes.coding if self.classes else None

    def values(self, X: Any) -> Floats:
        return self.model.values(self.schema.new_rows(X, in_blocks=self.model.sketch is not None))

    def resumed(self) -> _core.Stream:
        core = _core.Stream(**self.settings)
        core.resume(self.sums)
        return core

    @property
    def rows(self) -> int:
        return int(self.sums["rows"])

    @property
    def leader(self) -> Bunch:
        """The settings of each race's best candidate, and its running error."""
        steps = self.resumed().current_steps()
        averaged, place = np.divmod(self.sums["leaders"], len(steps))
        found = {"step": steps[place], "average": averaged == 1, "forgetting": self._rates[place]}
        found["error"] = self.sums["errors"].copy()
        return Bunch(**{k: own.item() if self._has_one_race else own for k, own in found.items()})

    @property
    def race(self) -> Bunch:
        steps, losses = self.resumed().current_steps(), self.sums["losses"]
        candidates = np.arange(0 if self.settings["last"] else len(steps), len(losses))
        has_mean = self.settings["keeps"][candidates % len(steps)] == 1
        candidates = candidates[(candidates < len(steps)) | has_mean]
        return Bunch(
            step=steps[candidates % len(steps)],
            intercept_share=self.settings["shares"][candidates % len(steps)],
            average=candidates >= len(steps),
            forgetting=self._rates[candidates % len(steps)],
            loss=losses[candidates, 0] if self._has_one_race else losses[candidates],
        )

    @property
    def _rates(self) -> Floats:
        return np.asarray(np.round(1 - self.settings["keeps"], 15))

    @property
    def _has_one_race(self) -> bool:
        return self.model.coefficients.ndim == 1 or self.classes is not None

    def state(self) -> Stored:
        own = self.arguments, self.settings, self.sums, self.updates, self.plan
        stored = self.schema.state() | self.model.state() | dict(zip(_KEYS, own, strict=True))
        stored["_opening"] = self.opening and vars(self.opening)
        return stored | (self.classes.state() if self.classes else {})

    @classmethod
    def restored(cls, stored: Stored, owner: str) -> "Stream":
        schema, opening = Schema.restored(stored, owner), stored.pop("_opening")
        model, classes = restored_model(stored, schema.width), Classes.restored(stored)
        arguments, settings, sums, updates, plan = map(stored.pop, _KEYS)
        opening = opening and Opening(**opening)
        return cls(schema, model, arguments, settings, sums, updates, plan, opening, classes)

    def check(self) -> None:
        """Raise at the first part that disagrees with the others."""
        self.model.check(d := self.schema.width)
        (n, k), sketch, plan = self.model.columns.shape, self.model.sketch, self.plan
        rows = n if sketch is None and plan is None else self.rows
        if (self.sums["rows"], self.settings["targets"]) != (rows, k):
            raise ValueError(f"the stream's state is not that of {rows} rows and {k} targets")
        if sketch is not None and sketch["name"] == "nystroem":
            require_floats(sketch["whitening"], "the sketch's whitening", (n, n))
        if plan is not None:
            for name, least in (("rows", n + 1), ("size", 1), ("seed", 0)):
                check_integer(plan[name], f"the planned sketch's {name}", at_least=least)
        # The stream allocates by its settings, so their size is checked against the updates first.
        columns = k * len(self.settings["steps"]) * (2 if self.settings["averaged"] else 1)
        require_floats(self.updates, "the updates", (n, columns))
        for name, value in self.resumed().state().items():  # resuming checks the state's shapes
            if np.isnan(value).any() or (name != "losses" and np.isinf(value).any()):
                raise ValueError(f"the stream's {name} must be finite")
        if self.opening is not None:
            self.opening.require_consistent(rows, d, k)
        if not isinstance(self.arguments, dict):
            raise ValueError("the stream's arguments must be a dict")
        if self.classes is not None:
            self.classes.check(self.model.coefficients)
