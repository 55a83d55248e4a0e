"""When the lowest point of an error curve can be called its minimum."""

import numpy as np

from .._methods import Method
from .._typing import Floats
from .rule import Evidence, Verdict

# Spans are ratios of effective time, and margins are shares of the best error.
_SPAN_AFTER_RISE, _RISE = 3.9, 0.003
_SPAN_WHEN_INTERPOLATING, _SPAN_WHEN_FLAT, _FLAT = 15, 250, 0.002
_ROUNDING = 1e-9


def _past_first_waves(method: Method) -> float:
    """The steps of GD after which momentum's early oscillations have died down."""
    if method.is_stepped:
        return 1000
    return 64 if method.schedule is None else max(64, 3 * method.schedule.overshoot**2)


def find_minimum(evidence: Evidence, errors: Floats) -> Verdict:
    table = evidence.table
    if not evidence.exact.any():
        return Verdict(0, None, errors)
    eligible = np.where(evidence.exact, errors, np.inf)
    lowest = eligible.min()
    size = abs(lowest) if np.isfinite(lowest) else 0.0
    # Of candidates that differ only by rounding, the most regularised is taken.
    tied = np.flatnonzero(eligible <= lowest + _ROUNDING * size)
    best = int(tied[np.argmin(np.log(table.time[tied] + 1e-300).round(6))])
    if evidence.negligible[best]:
        return Verdict(best, "negligible", errors)

    # An inexact row is a roughly regularised model too: if it does better, there is more to find.
    method = table.method[best]
    if (errors < lowest - _FLAT * size).any():
        return Verdict(best, None, errors)

    curve = np.flatnonzero((table.method == method) & evidence.visible)
    times, last = table.time[curve], curve[-1]
    if times[-1] * evidence.top >= _past_first_waves(method) or method in evidence.complete:
        risen = errors[last] > lowest + _RISE * size
        if risen and times[-1] >= _SPAN_AFTER_RISE * table.time[best]:
            return Verdict(best, "minimum", errors)
        # A plateau can end in a second descent, unless the training rows are already fitted.
        fitted = evidence.training_error[last] < 0.01 * evidence.training_error[curve[0]]
        span = _SPAN_WHEN_INTERPOLATING if fitted else _SPAN_WHEN_FLAT
        if (errors[curve[times <= times[-1] / span]] <= lowest + _FLAT * size).any():
            return Verdict(best, "flat", errors)
    return Verdict(best, "precision" if method in evidence.complete else None, errors)
