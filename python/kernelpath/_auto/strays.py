"""Targets that are no measurements: a mark such as -9999, a slip of the hand, a table's total."""

from dataclasses import replace

import numpy as np

from .._data.targets import Targets
from .._typing import Floats, Mask
from .._warnings import warn

# A stray lies at least this many times as far from the median as any other target.
_FAR = 10

# The tail's weight is judged from between these many of the other targets, and a Pareto tail of
# that weight reaches as far as a stray with this chance. Lighter tails do so more seldom.
_FEWEST, _MOST, _CHANCE = 5, 30, 1e-3

# Marks for a missing value, in however many rows. 99 and 999 are common prices.
_MARKS = np.append(1 - 10.0 ** np.arange(2, 16), 10.0 ** np.arange(4, 16) - 1)

# A total matches its column's sum to this share, which allows for rounded cells.
_ROUNDING = 1e-4


def without_strays(targets: Targets) -> Targets:
    """A stray row gets no weight."""
    values, n, shares = targets.values.copy(), len(targets.y), targets.validation_weights
    is_stray = stray_rows(values[:n], targets.weights > 0, "y")
    weights = np.where(is_stray, 0, targets.weights)
    if len(values) > n:
        shares = np.ones(len(values) - n) if shares is None else shares
        others = stray_rows(values[n:], shares > 0, "y_val", targets.Y[weights > 0])
        shares, is_stray = np.where(others, 0, shares), np.append(is_stray, others)
    values[is_stray] = values[weights.argmax()]  # so that it sets no scale
    sound = replace(targets, y=values[:n], values=values, validation_weights=shares)
    return replace(sound, weights=weights, sample_weights=weights)


def stray_rows(y: Floats, is_used: Mask, name: str, known: Floats | None = None) -> Mask:
    """The rows that have a stray target, with a warning. `known` has more targets, all sound."""
    Y, is_stray = y.reshape(len(y), -1), np.zeros(len(y), bool)
    known = Y[:0] if known is None else known
    for own, others in zip(Y[is_used].T, known.T, strict=True):
        is_stray[is_used] |= _strays(own, others)
    if len(rows := np.flatnonzero(is_stray)):
        more = f" and {len(rows) - 5} more" if len(rows) > 5 else ""
        listed = ", ".join(f"row {row} ({y[row].tolist()})" for row in rows[:5])
        warn(
            f"{name} is far beyond all its other values in {listed}{more}, counting from 0, like a "
            "total or a mark for a missing value. The fit leaves that out. Correct it or drop it."
        )
    return is_stray


@np.errstate(over="ignore", invalid="ignore")
def _strays(y: Floats, known: Floats) -> Mask:
    every = np.concatenate([y, known])
    distances, is_mark = abs(every - np.median(every)), np.isin(y, _MARKS)
    own = distances[: len(y)]
    farthest = np.where(is_mark, 0, own).argmax()
    others = np.delete(distances, np.append(np.flatnonzero(is_mark), farthest))
    others = np.sort(others[others > 0])  # where most claims are 0, the tail is that of the rest
    if len(others) <= _FEWEST:
        return np.zeros(len(y), bool)
    total = np.delete(y, farthest).sum()
    is_total = abs(y[farthest] - total) < _ROUNDING * abs(total)
    is_lone = own[farthest] > (2 * others[-1] if is_total else _reach(others))
    is_stray = is_mark & (own > _FAR * (others[-1] if is_lone else max(others[-1], own[farthest])))
    is_stray[farthest] |= is_lone
    return np.asarray(is_stray)


def _reach(distances: Floats) -> float:
    """How far one more target may lie, beside these rising distances from the median.

    In a Pareto tail, k log(d_k / d_(k+1)) for the k-th farthest are independent and exponential.
    So the first is over t times the sum of m others with the chance (1 + t)^-m.
    """
    shift = distances[len(distances) // 2]  # without it, the nearest would make any tail seem heavy
    gaps = np.diff(np.log(tail := distances[-_MOST - 1 :] + shift))
    total = np.arange(len(tail), 1, -1) @ gaps
    reach = tail[-1] * np.exp(total * (_CHANCE ** (-1 / len(gaps)) - 1)) - shift
    return float(max(reach, _FAR * distances[-1]))
