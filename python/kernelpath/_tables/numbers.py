"""A number as its position among its column's knots."""

from collections.abc import Sequence

import numpy as np

from .._losses import weighted_median
from .._typing import Floats
from .._uncertainty.spreads import quantile

# So many usual values take the place of an unknown one, to show what it might have done.
STAND_INS = 16

PIECES = 8
# The knots' ranks: half-way between even and Chebyshev's, since the tails are stretched the most.
_EVEN = np.linspace(0, 1, PIECES + 1)
_RANKS = _EVEN / 2 + (1 - np.cos(np.pi * _EVEN)) / 4

# A column is skewed if it correlates less than this with its ranks. A normal one has 0.977.
_SKEWED = 0.95

# A gap between two values counts as at most this many usual pieces, so that a mistake or a mark
# such as 999999999 does not flatten the other values. No ratio of whole numbers lies on the border.
_WIDEST_GAP = 64 * np.pi

# Beyond the training rows a position goes on for this share of a piece, and then stays. To
# tell how far out a row is, it goes on for this many pieces.
_OVERHANG, FAR = 0.25, 1e12


def knots_of(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Knots among finite values, and two sets of rises: a line's, and ones that temper a skew.

    The knots run the way that the first two distinct values do, so that a sign changes nothing.
    """
    sign = 1.0 if values[(values != values[0]).argmax()] > values[0] else -1.0
    distinct, places = np.unique(sign * values, return_inverse=True)
    shares = np.bincount(places, weights / weights.sum())
    ranks = np.cumsum(shares) - shares / 2
    ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
    # A value that most rows share must leave some knots to the others.
    blend = (ranks + np.linspace(0, 1, len(distinct))) / 2
    chosen = np.interp(_RANKS, blend, np.arange(len(distinct)))
    chosen = np.unique(np.rint(chosen + 1e-6).astype(np.intp))

    gaps = np.diff(distinct / 2)  # halves cannot overflow in a difference
    usual = np.quantile(np.diff(distinct[chosen] / 2), 0.5, method="lower")
    is_wide = gaps / _WIDEST_GAP > usual
    # Each tail's first wide gap is a piece of its own, or the rows before it would fall together.
    below, above = (np.flatnonzero(is_wide & side) for side in (ranks[1:] < 0.5, ranks[1:] >= 0.5))
    starts = np.concatenate([below[-1:], above[:1]])
    chosen = np.unique(np.concatenate([chosen, starts, starts + 1]))
    gaps = np.minimum(gaps / _WIDEST_GAP, usual)
    scaled = np.concatenate([[0], np.cumsum(gaps / gaps.max())])
    line = np.diff(scaled[chosen]) / (scaled[-1] - scaled[0])
    x, r = scaled - shares @ scaled, ranks - shares @ ranks
    is_skewed = shares @ (x * r) < _SKEWED * np.sqrt((shares @ x**2) * (shares @ r**2))
    tempered = np.sqrt(line * np.diff(ranks[chosen])) if is_skewed else line
    return sign * distinct[chosen], line, tempered


def median_of(values: Floats, weights: Floats) -> float:
    return float(weighted_median(values[:, None], weights / weights.sum())[0])


def usual_of(values: Floats, weights: Floats) -> Floats:
    """The middles of equal shares of the weight."""
    shares = (np.arange(STAND_INS) + 0.5) / STAND_INS
    return np.asarray(quantile(values, weights / weights.max(), shares))


def overhang_of(kind: str) -> float:
    """Later times stay at the last one: a kernel would fall back from there towards the mean."""
    return 0.0 if kind == "time" else _OVERHANG


def positions(values: Floats, knots: Floats, reach: Sequence[float]) -> Floats:
    """k at knot k, and linear between. They go on for `reach` pieces before and after the knots."""
    factor = np.copysign(0.5, knots[-1] - knots[0])  # halves cannot overflow in a difference
    values, knots = factor * values, factor * knots
    piece = np.clip(np.searchsorted(knots, values) - 1, 0, len(knots) - 2)
    with np.errstate(over="ignore"):
        within = (values - knots[piece]) / np.diff(knots)[piece]
    return np.asarray(piece + np.clip(within, -reach[0], 1 + reach[1]))
