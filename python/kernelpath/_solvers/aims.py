"""The rows of a path that the next corrections serve, and how accurate each must become."""

from dataclasses import dataclass

import numpy as np

from .._methods import Method
from .._select.accuracy import CHOOSABLE, VISIBLE
from .._select.judge import FLAT, Choice, Judge
from .._select.path import Path
from .._select.rules.rule import GRID_RATIO
from .._typing import Floats, Mask

# The span past the lowest row that corrections first serve, at this share of the judge's limits.
# The landmarks' bias raises a row's error to first order, by under 1% at this share on real data.
FIRST_AIMED_SPAN, FIRST_AIMED_SHARE = 3, 0.4
# Under this ratio of the training RMSE to the held-out one, those limits fall with it, so that the
# error stays under half of the training RMSE. At the least share of them, it moves a row by 1%.
ROOMY_RATIO, LEAST_ROOM = 0.125, 0.1
# While the judge is not content, the span doubles and the share falls by this, down to the least,
# at which every row of the span may be chosen.
AIMED_SHARE_STEP, LEAST_AIMED_SHARE = 0.8, 0.25
# The limit past the lowest row, where VISIBLE would leave a flat curve in doubt. A row within the
# second share of its limit is left alone.
AIMED_TREND, WORTH_AIMING = 0.4, 0.3

# For each method: some candidates, and for each of them and each target 1 / the limit on its error.
Aims = dict[Method, tuple[Floats, Floats]]


def aims_of(path: Path, weights: Floats) -> Aims:
    wanted = np.count_nonzero(weights, axis=1) > 0
    rows = {method: own[wanted[own]] for method, own in path.curves.items()}
    return {m: (path.value[own], weights[own]) for m, own in rows.items() if len(own)}


@dataclass(frozen=True)
class Window:
    """The rows up to `span` past the lowest one. Their limits are `share` of the judge's."""

    span: float = FIRST_AIMED_SPAN
    share: float = FIRST_AIMED_SHARE

    def widened(self) -> "Window":
        share = max(AIMED_SHARE_STEP * self.share, LEAST_AIMED_SHARE)
        return Window(2 * self.span, share)

    def horizon(self, judge: Judge, choice: Choice) -> float:
        return float(max(self.span * hoped_times(judge, choice).max(), judge.accuracy.least_time))

    def is_met(self, judge: Judge, choice: Choice) -> bool:
        return bool((self._weights(judge, choice) * judge.path.solver_error <= 1).all())

    def aims(self, judge: Judge, choice: Choice, probes: int) -> Aims:
        path, weights = judge.path, self._weights(judge, choice)
        weights = weights * (weights * path.solver_error > WORTH_AIMING)
        # A probe has length 1, and its error counts as a share of the training error.
        shared = (weights * np.sqrt(path.training_error)).max(axis=1, keepdims=True)
        return aims_of(path, np.hstack([weights, shared.repeat(probes, axis=1)]))

    def _weights(self, judge: Judge, choice: Choice) -> Floats:
        """A method that is not leading need only be visible as far as the leader's lowest row."""
        path, hoped = judge.path, hoped_times(judge, choice)
        times, leads = path.time[:, None], leaders(judge, choice)[path.curve]
        near = times <= hoped * GRID_RATIO * (1 + 1e-6)
        far = leads & (times <= hoped * self.span)
        weights = np.max(
            [
                (near | (leads & (times <= judge.accuracy.least_time))) / judge.limit(VISIBLE),
                far / judge.limit(AIMED_TREND),
                (leads & near) / judge.limit(CHOOSABLE, room(judge)),
            ],
            axis=0,
        )
        # A tolerance is the limit as it stands.
        share = self.share / (1 if judge.accuracy.tol is None else FIRST_AIMED_SHARE)
        return np.broadcast_to(weights / share, path.solver_error.shape)


def room(judge: Judge) -> Floats | float:
    """Below 1 where a model all but interpolates. The landmarks' error is then in line with the
    held-out residuals, and moves their mean square by its own share, not by the square of that.
    """
    if not judge.validates:
        return 1
    ratios = np.sqrt(judge.path.training_error / (judge.path.squared_error + 1e-300))
    return np.asarray(np.clip(ratios / ROOMY_RATIO, LEAST_ROOM, 1))


def hoped_times(judge: Judge, choice: Choice) -> Floats:
    """For each score, the time at which the search will end if inexact rows can be believed.

    It is where the curve comes close to its lowest. On one that levels off, the lowest row itself
    would move on with each correction.
    """
    path = judge.path
    if not judge.validates:
        return np.asarray(path.time[choice.best[: choice.visible.shape[1]]] * GRID_RATIO)
    errors = path.validation_error
    lowest = errors.min(axis=0)
    close = errors <= lowest + FLAT * abs(lowest)
    return np.asarray(np.where(close, path.time[:, None], np.inf).min(axis=0))


def leaders(judge: Judge, choice: Choice) -> Mask:
    """For each method and score: whether it has the chosen row, or a clearly lower one that is
    inexact.
    """
    path, scores = judge.path, np.arange(choice.visible.shape[1])
    found = np.zeros((len(path.methods), len(scores)), bool)
    found[path.curve[choice.best[scores]], scores] = True
    if judge.validates:
        errors = path.validation_error
        chosen = errors[choice.best[scores], scores]
        is_lower = errors.min(axis=0) < chosen - FLAT * abs(chosen)
        found[path.curve[errors.argmin(axis=0)], scores] |= is_lower
    return found | (not judge.validates)
