"""From the members' fits to their blend, with what its held-out rows say of it."""

from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch

from .._fit.out_of_fold import OutOfFold
from .._losses import LogisticLoss, Loss
from .._models.blend import Blend
from .._models.calibration import calibrated, tempered
from .._models.intervals import held_out_residuals
from .._sketches.reduction import MOST_HELD_OUT
from .._typing import Floats, Indices
from .._uncertainty.evidence import Misses
from .._uncertainty.spreads import quantile
from .._warnings import warn
from .course import Course
from .members import Tried
from .panel import Member, Panel
from .scores import class_scores, regression_scores
from .shares import shares_of

# A member may lie as far from the members' median as it did on this share of the held-out rows.
# The shares say nothing of wider gaps, which are a smooth kernel's swings where rows are scarce.
_AGREEMENT = 0.99
# The misses of a period move together, so it counts as at most this many observations.
_PERIOD_ROWS = 10

_REMEDY = (
    "The model may be less accurate than the data allow. An Auto estimator has no setting for "
    "this, but KernelRegressor and KernelClassifier do."
)


def weighed(course: Course, tried: list[Tried], loss: Loss) -> Floats:
    """The members' shares. Classes are judged by their log loss, whatever they were fitted by."""
    held_out, each = _held_out(tried), np.array([own.predictions for own in tried])
    count = held_out.distinct * len(np.unique(course.origins[held_out.rows]))
    if course.last_seen is not None:
        count = min(count, _PERIOD_ROWS * len(course.last_seen))
    if (coding := course.targets.coding) is not None:
        loss = LogisticLoss(max(int(coding.fitted.sum()), 2))
        each = np.array([own.fit.coding.logits(own.predictions) for own in tried if own.fit.coding])
    Y, optimisms = course.targets.columns[held_out.rows], _optimisms(course, tried)
    return shares_of(each, Y, held_out.weights, loss, count, optimisms)


def blended(course: Course, tried: list[Tried], shares: Floats, seed: int) -> Panel:
    order = [m for m in np.argsort(-shares, kind="stable") if shares[m] > 0]
    kept, shares, targets = [tried[m] for m in order], shares[order], course.targets
    for note in kept[0].fit.notes:  # the others' shares already allow for how they did
        warn(f"{note.cause} {_REMEDY}", ConvergenceWarning)
    held_out, each = _held_out(kept), np.array([own.predictions for own in kept])
    blend, Y = Blend(shares, [own.term for own in kept]), targets.columns[held_out.rows]
    if targets.coding is None:
        floor = np.where(targets.Y[targets.weights > 0].min(axis=0) >= 0, 0, -np.inf)
        blend = replace(blend, limits=_limits(each, held_out.weights), floor=floor)
    mean = blend.mean(each).reshape(Y.shape)
    optimism = shares @ np.sqrt(_optimisms(course, kept))
    misses = held_out._replace(values=(Y - mean) * optimism, predictions=mean)

    members = [Member(own.arguments, replace(own.fit.stripped(), out_of_fold=None)) for own in kept]
    optimisms = [own.entrant.optimism for own in kept]
    if (coding := targets.coding) is not None:
        fitted = calibrated if kept[0].arguments["loss"] == "squared" else tempered
        blend = replace(blend, coding=fitted(coding, misses, targets.columns))
        misses = misses._replace(predictions=blend.mean(each).reshape(Y.shape))
        panel = Panel(blend, members, optimisms, class_scores(misses, targets, course.origins))
    else:
        residuals = held_out_residuals(misses, 2 * MOST_HELD_OUT, seed)
        factors, at = kept[0].term.noise_factors(each[0]), _witnesses_among(kept[0], misses.rows)
        scores, witnessed = regression_scores(misses, Y), (misses.values / factors)[at]
        gaps = np.hypot.reduce(blend.disagreements(each[:, at]), axis=-1) / factors[at]
        panel = Panel(blend, members, optimisms, scores, residuals, witnessed, disagreements=gaps)
    panel = replace(panel, held=course.held, horizon=course.horizon)
    if kept[0].fit.model.sketch is not None:  # which keeps nothing of single rows
        return panel
    misses = misses._replace(rows=course.origins[misses.rows])
    return replace(panel, out_of_fold=OutOfFold.of(misses, targets))


def attempts_of(tried: list[Tried], shares: Floats) -> list[Bunch]:
    return [
        Bunch(**attempt, weight=float(share))
        for share, own in zip(shares, tried, strict=True)
        for attempt in own.fit.report.attempts
    ]


def _limits(each: Floats, weights: Floats) -> Floats | float:
    if len(each) < 3:  # of two, nothing tells which one has swung
        return np.inf
    gaps = abs(each - np.median(each, axis=0)).transpose(0, 2, 1)
    return np.array([[[quantile(gap, weights, _AGREEMENT) for gap in own]] for own in gaps])


def _held_out(tried: list[Tried]) -> Misses:
    """All the members have the same rows."""
    assert tried[0].fit.held_out is not None
    return tried[0].fit.held_out


def _optimisms(course: Course, tried: list[Tried]) -> Floats:
    """No race has seen the user's X_val."""
    has_seen = course.X_val is None or course.folds is not None
    return np.array([own.entrant.optimism if has_seen else 1 for own in tried])


def _witnesses_among(leader: Tried, held_out: Indices) -> Indices:
    rows, first = np.unique(held_out, return_index=True)
    witnesses = leader.fit.require_evidence("return_std").witness_rows
    return np.asarray(first[np.searchsorted(rows, witnesses)])
