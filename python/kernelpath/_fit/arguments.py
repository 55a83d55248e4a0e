"""An estimator's arguments. Those that not every fit needs are handed out only by `read`, so
one that was set and never read can have had no effect.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from sklearn.metrics import get_scorer_names

from .._data import Data
from .._data.schema import Schema
from .._frames import require_same_order
from .._kernels import Kernel
from .._methods import check_parameter
from .._neighbours.choice import Neighbourhood
from .._sketches.choice import SKETCHES, Sketch, wants_sketch
from .._solvers.plan import SOLVER_CHOICES
from .._typing import Points
from .._validation import check_choice, check_integer, check_number, check_step, is_default
from .._warnings import warn

_FOLDS = 'it needs folds, which n_iter="cv" without alpha or gamma="cv" makes, and X_val replaces'
_SOLVED = "a sketch with the squared loss has a solver of its own, and so has n_neighbors"

# What each of those arguments needs.
_NEEDS = {
    "sketch": "it needs n_components, and no n_neighbors",
    "horizon": "it needs a decay above 0",
    "n_iter": "alpha fixes the model, so a rule needs alpha=None",
    "step": "it needs a method other than ridge",
    "nu": 'it needs method="nu"',
    "beta": 'it needs method="nesterov"',
    "momentum": 'it needs method="heavy_ball"',
    "huber_delta": 'it needs loss="huber"',
    "noise_std": 'it needs n_iter="discrepancy" or "rademacher"',
    "rkhs_norm": 'it needs n_iter="rademacher"',
    "cv": _FOLDS,
    "groups": f"{_FOLDS}, and cv as a number or a splitter",
    "scoring": 'it needs held-out rows, from n_iter="cv" without alpha, gamma="cv" or X_val',
    "solver": _SOLVED,
    "tol": _SOLVED,
}

Check = Callable[[Any, str], Any]


def _optional(check: Check) -> Check:
    return lambda value, name: None if value is None else check(value, name)


def _check_scoring(scoring: Any, name: str) -> Any:
    if not callable(scoring) and scoring not in get_scorer_names():
        raise ValueError(
            f"{name}={scoring!r} is unknown; use a callable or a name from "
            "sklearn.metrics.get_scorer_names()"
        )
    return scoring


_positive = partial(check_number, above=0)

# A bad value is refused, whether or not it is read.
_CHECKS: dict[str, Check] = {
    "sketch": partial(check_choice, choices=SKETCHES),
    "horizon": _optional(partial(check_integer, at_least=1)),
    "step": lambda step, _: check_step(step),
    **dict.fromkeys(("nu", "beta", "momentum"), check_parameter),
    "huber_delta": lambda delta, name: (
        check_choice(delta, name, ("auto",)) if isinstance(delta, str) else _positive(delta, name)
    ),
    "noise_std": _optional(_positive),
    "rkhs_norm": _positive,
    "scoring": _optional(_check_scoring),
    "solver": partial(check_choice, choices=SOLVER_CHOICES),
    "tol": _optional(partial(check_number, above=0, below=1)),
}


class Arguments:
    def __init__(self, values: dict[str, Any], defaults: dict[str, Any]) -> None:
        self.values, self.given = values, {k: v for k, v in values.items() if k not in _NEEDS}
        self.defaults = defaults
        self._held = {name: values[name] for name in _NEEDS if name in values}
        self._unread = {k for k, v in self._held.items() if not is_default(v, defaults.get(k))}
        self._held |= {k: check(values[k], k) for k, check in _CHECKS.items() if k in values}

    def read(self, name: str) -> Any:
        self._unread.discard(name)
        return self._held[name]

    def warn_of_idle(self, kernel: Kernel, spared: Collection[str] = ()) -> None:
        idle = kernel.idle(self.given)
        idle |= {k: needs for k, needs in _NEEDS.items() if k in self._unread and k not in spared}
        for name, needs in idle.items():
            warn(f"{name} has no effect: {needs}. Leave {name} out.")

    @property
    def wants_sketch(self) -> bool:
        return wants_sketch(*map(self.given.get, ("n_components", "centers", "n_neighbors")))

    def sketch(self, kernel: Kernel, schema: Schema) -> Sketch | None:
        """None means the exact model."""
        if not self.wants_sketch:
            return None
        size, centres = self.given["n_components"], self._centres(schema)
        return Sketch.checked(size, self.read("sketch"), centres, kernel.function, schema.width)

    def neighbourhood(self, kernel: Kernel, data: Data) -> Neighbourhood | None:
        if (count := self.given["n_neighbors"]) is None:
            return None
        size, centres = self.given["n_components"], self._centres(data.schema)
        return Neighbourhood.checked(count, size, centres, kernel, data.X, data.X_val)

    def _centres(self, schema: Schema) -> Points | None:
        if (centres := self.given["centers"]) is None:
            return None
        require_same_order(centres, schema.names, "centers", "X has")
        return schema.converted(centres, "centers")
