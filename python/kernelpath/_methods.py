"""The methods by name, and the effective time of their candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import _core
from ._typing import Floats
from ._validation import check_choice, check_number

# Each method, with the name of its parameter. All but ridge are schedules in the core.
METHODS = {**dict(_core.schedule_names), "ridge": None}

_LIMITS: dict[str, dict[str, float]] = {
    "momentum": {"at_least": 0, "below": 1},
    "nu": {"above": 0},
    "beta": {"at_least": 1},
}


def check_parameter(value: Any, name: str) -> float:
    return check_number(value, name, **_LIMITS[name])


@dataclass(frozen=True)
class Method:
    """A way to regularise. Its `values` are iterations, or alphas for ridge."""

    name: str
    parameter: float = 0.0

    @classmethod
    def checked(cls, name: Any, **parameters: Any) -> "Method":
        own = METHODS[check_choice(name, "method", METHODS)]
        if own is None:
            return cls(str(name))
        return cls(str(name), check_parameter(parameters[own], own))

    @property
    def is_ridge(self) -> bool:
        return self.name == "ridge"

    @cached_property
    def schedule(self) -> _core.Schedule | None:
        return None if self.is_ridge else _core.Schedule(self.name, self.parameter)

    @property
    def is_stepped(self) -> bool:
        """Whether replaying iteration t takes t steps, and not a closed form."""
        return self.schedule is not None and not self.schedule.is_constant

    def effective_time(self, values: Floats, step: float, total_weight: float) -> Floats:
        """g(0), the reciprocal of the ridge on K / n that a candidate resembles."""
        if self.schedule is None:
            with np.errstate(divide="ignore", over="ignore"):
                return total_weight / values
        return step * np.asarray(self.schedule.time(values))

    def value_at(self, times: Floats, step: float, total_weight: float) -> Floats:
        """The inverse of `effective_time`: the last iteration within each time, and at least 1."""
        if self.schedule is None:
            return total_weight / times
        low, high = np.ones_like(times), np.full_like(times, 2.0**53)
        while (high - low > 1).any():
            middle = np.floor((low + high) / 2)
            within = step * self.schedule.time(middle) <= times * (1 + 1e-12)
            low, high = np.where(within, middle, low), np.where(within, high, middle)
        return low
