"""When the lowest point of an error curve can be called its minimum."""

import numpy as np

from .._methods import Method
from .._typing import Floats
from .rule import Evidence, Verdict

# Spans are ratios of effective time, and margins are shares of the best error.
_RISE, _STEEP = 0.003, 0.8
_SPAN_WHEN_INTERPOLATING, _SPAN_WHEN_FLAT, _FLAT = 15, 250, 0.002
_POSSIBLE_GAIN = 0.006
_ROUNDING = 1e-9


def _past_first_waves(method: Method) -> float:
    """The steps of GD after which momentum's early oscillations have died down."""
    if method.is_stepped:
        return 1000
    return 64 if method.schedule is None else max(64, 3 * method.schedule.overshoot**2)


def _any_falls_steeply(evidence: Evidence, errors: Floats) -> bool:
    """Whether some method is still gaining fast at its last visible octave, and may overtake."""
    for method, rows in evidence.table.by_method():
        end = errors[rows[evidence.visible[rows]]][-3:]
        if method not in evidence.complete and len(end) and 0 < end[-1] < _STEEP * end[0]:
            return True
    return False


def find_minimum(evidence: Evidence, errors: Floats) -> Verdict:
    table = evidence.table
    if not evidence.exact.any():
        return Verdict(0, None, errors)
    eligible = np.where(evidence.exact, errors, np.inf)
    lowest = eligible.min()
    size = abs(lowest) if np.isfinite(lowest) else 0.0
    # Of candidates that differ only by rounding, which grows with time, the earliest is taken.
    rounding = _ROUNDING + np.finfo(float).eps * evidence.top * table.time[eligible.argmin()]
    tied = np.flatnonzero(eligible <= lowest + rounding * size)
    best = int(tied[np.argmin(np.log(table.time[tied] + 1e-300).round(6))])
    if evidence.negligible[best]:
        return Verdict(best, "negligible", errors)

    # An inexact row is a roughly regularised model too: if it does better, there is more to find.
    method = table.method[best]
    if (errors < lowest - _FLAT * size).any() or _any_falls_steeply(evidence, errors):
        return Verdict(best, None, errors)

    curve = np.flatnonzero((table.method == method) & evidence.visible)
    # The solver's error raises a curve's far end, which looks like a minimum. So the curve ends
    # before the first row that, allowing for it, could be a real gain.
    doubtful = errors[curve] * (1 - evidence.doubt[curve]) < lowest - _POSSIBLE_GAIN * size
    curve = curve[np.logical_and.accumulate(~doubtful | evidence.exact[curve])]
    times, last = table.time[curve], curve[-1]
    if times[-1] * evidence.top >= _past_first_waves(method) or method in evidence.complete:
        risen = errors[last] > lowest + _RISE * size
        if risen and times[-1] >= evidence.patience * table.time[best]:
            return Verdict(best, "minimum", errors)
        # A plateau can end in a second descent, unless the training rows are already fitted.
        fitted = evidence.training_error[last] < 0.01 * evidence.training_error[curve[0]]
        span = _SPAN_WHEN_INTERPOLATING if fitted else _SPAN_WHEN_FLAT
        if (errors[curve[times <= times[-1] / span]] <= lowest + _FLAT * size).any():
            return Verdict(best, "flat", errors)
    ended = method in evidence.complete and last == np.flatnonzero(table.method == method)[-1]
    return Verdict(best, "precision" if ended else None, errors)
