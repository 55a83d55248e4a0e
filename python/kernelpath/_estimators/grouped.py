"""The fits of a y with gaps: one for each group of targets. It answers as one fit does.

Each function here reads something from a fit that may or may not be `Grouped`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._data.schema import Schema
from .._models.queries import Queries
from .._storage.state import State
from .._typing import Floats, Indices, Stored

Read = Callable[[Any], Any]


@dataclass(frozen=True)
class Grouped:
    schema: Schema
    columns: list[Indices]  # of y, for each fit
    fits: list[Any]
    coding = None

    @property
    def shape(self) -> tuple[int]:
        return (sum(map(len, self.columns)),)

    @property
    def residuals(self) -> dict[str, Floats] | None:
        """Of the group that held the fewest rows out."""
        each = [fit.residuals for fit in self.fits]
        return min(each, key=lambda own: own["weights"].sum()) if all(each) else None

    @property
    def floor(self) -> Any:
        return by_target(self, lambda fit: np.broadcast_to(fit.floor, fit.shape))

    def half_widths(self, X: Any, coverage: float) -> Any:
        return by_target(self, lambda fit: fit.half_widths(X, coverage))

    def query(self, X: Any, wanted: str, on_gpu: bool) -> Queries:
        each = [fit.query(X, wanted, on_gpu) for fit in self.fits]
        rows = np.arange(len(each[0].mean))
        parts = [(rows, *own) for own in zip(self.columns, each, strict=True)]
        return Queries(parts, (len(rows), *self.shape))

    def state(self) -> Stored:
        """The training rows are stored once."""
        first, *others = (fit.state() for fit in self.fits)
        for own in others:
            if own.get("X_fit_") is first.get("X_fit_") is not None:
                del own["X_fit_"]
        return {"_groups": self.columns, "_members": [State({}, own) for own in (first, *others)]}

    @classmethod
    def restored(cls, stored: Stored, owner: str, kind: Any) -> "Grouped":
        states = [own.attributes for own in stored.pop("_members")]
        rows = {"X_fit_": states[0].get("X_fit_")}
        fits = [kind.restored(rows | own, owner) for own in states]
        return cls(fits[0].schema, stored.pop("_groups"), fits)

    def check(self) -> None:
        for fit in self.fits:
            fit.check()
        shapes = [(fit.shape, fit.schema.width) for fit in self.fits]
        is_whole = np.array_equal(np.sort(np.concatenate(self.columns)), range(*self.shape))
        if not is_whole or shapes != [(own.shape, self.schema.width) for own in self.columns]:
            raise ValueError("the groups of targets do not match their models")


def grouped(columns: list[Indices], fits: list[Any]) -> Any:
    return fits[0] if len(fits) == 1 else Grouped(fits[0].schema, columns, fits)


def groups_in(fit: Any) -> list[tuple[Indices, Any]]:
    if isinstance(fit, Grouped):
        return list(zip(fit.columns, fit.fits, strict=True))
    return [(np.arange(np.prod(fit.shape, dtype=int)), fit)]


def by_target(fit: Any, read: Read, axis: int = -1) -> Any:
    """Of an array that has an axis for the targets, or None."""
    if not isinstance(fit, Grouped):
        return read(fit)
    each = [read(own) for own in fit.fits]
    if each[0] is None:
        return None
    return np.take(np.concatenate(each, axis), np.concatenate(fit.columns).argsort(), axis)


def shared(fit: Any, read: Read) -> Any:
    """Of what a group's targets share. Where the groups differ, it is a list for the targets."""
    if not isinstance(fit, Grouped):
        return read(fit)
    first, *others = each = [read(own) for own in fit.fits]
    if all(own is first or np.array_equal(own, first) for own in others):
        return first
    return _listed(fit, [[own] * len(fit.columns[g]) for g, own in enumerate(each)])


def summed(fit: Any, read: Read) -> Any:
    return reduce(add, map(read, fit.fits)) if isinstance(fit, Grouped) else read(fit)


def averaged(fit: Any, read: Read) -> Any:
    """Of a mean over the targets, or a Bunch of such means."""
    if not isinstance(fit, Grouped):
        return read(fit)
    each, shares = [read(own) for own in fit.fits], [len(own) for own in fit.columns]
    if not isinstance(each[0], Bunch):
        return np.average(each, 0, shares)
    return Bunch(**{k: float(np.average([own[k] for own in each], 0, shares)) for k in each[0]})


def paths(fit: Any, read: Read) -> Any:
    """Of a `path_`: a list of the paths that the targets would have alone."""
    if not isinstance(fit, Grouped):
        return read(fit)
    return _listed(fit, [[_path(read(own), j) for j in range(*own.shape)] for own in fit.fits])


def _path(path: Bunch, j: int) -> Bunch:
    own = Bunch(**path)
    for name, value in path.items():
        if isinstance(value, Bunch):
            own[name] = _path(value, j)
        elif np.ndim(value) > (name not in ("best_index", "stop_reason", "noise_std")):
            own[name] = value.take(j, axis=-1)
    return own


def _listed(fit: Grouped, each: list[list[Any]]) -> list[Any]:
    values = [value for own in each for value in own]
    return [values[place] for place in np.concatenate(fit.columns).argsort()]
