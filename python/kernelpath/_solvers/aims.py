"""The rows of a path that the next corrections serve, and how accurate each must become."""

from dataclasses import dataclass, replace

import numpy as np

from .._methods import Method
from .._select import constants
from .._select.judge import Choice, Judge
from .._typing import Floats

# For each method: some candidates, and for each of them and each target 1 / the limit on its error.
Aims = dict[Method, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Window:
    """The rows up to `span` past the lowest one. Their limits are `share` of the judge's."""

    span: float = constants.FIRST_AIMED_SPAN
    share: float = constants.FIRST_AIMED_SHARE

    def widened(self) -> "Window":
        return replace(self, span=2 * self.span, share=constants.AIMED_SHARE_STEP * self.share)

    def is_met(self, judge: Judge, choice: Choice) -> bool:
        return bool((self._weights(judge, choice) * judge.path.solver_error <= 1).all())

    def aims(self, judge: Judge, choice: Choice) -> Aims:
        weights = self._weights(judge, choice)
        return aims_of(judge, weights * (weights * judge.path.solver_error > constants.WORTH_AIMING))

    def _weights(self, judge: Judge, choice: Choice) -> Floats:
        """A method that cannot win need only be visible as far as the leader's lowest row."""
        path, hoped = judge.path, hoped_times(judge, choice)
        times, weights = path.time[:, None], np.zeros(choice.visible.shape)
        leaders = contenders(judge, choice)[path.curve]
        near = times <= hoped * constants.GRID_RATIO * (1 + 1e-6)
        for rows, share in (
            (near, constants.VISIBLE),
            (leaders & (times <= hoped * self.span), constants.AIMED_TREND),
            (leaders & near, constants.CHOOSABLE),
        ):
            weights = np.maximum(weights, rows / (self.share * judge.limit(share)))
        return np.broadcast_to(weights, path.solver_error.shape)


def hoped_times(judge: Judge, choice: Choice) -> Floats:
    """For each score, the time at which the search looks like ending, with inexact rows believed."""
    path, scores = judge.path, choice.visible.shape[1]
    chosen = path.time[choice.best[:scores]]
    if not judge.validates:
        return np.asarray(chosen * constants.GRID_RATIO)
    errors = path.validation_error
    lowest = errors.min(axis=0)
    close = errors <= lowest + constants.FLAT * abs(lowest)
    earliest = np.where(close, path.time[:, None], np.inf).min(axis=0)
    return np.asarray(np.maximum(chosen, earliest))


def contenders(judge: Judge, choice: Choice) -> np.ndarray:
    """For each method and score, whether it has the lowest row, or might have once it is exact."""
    path, scores = judge.path, np.arange(choice.visible.shape[1])
    found = np.zeros((len(path.methods), len(scores)), bool)
    errors = path.validation_error if judge.validates else None
    if errors is None:
        found[:] = True
        return found
    found[path.curve[errors.argmin(axis=0)], scores] = True
    found[path.curve[choice.best[scores]], scores] = True
    return found


def aims_of(judge: Judge, weights: Floats) -> Aims:
    path, wanted = judge.path, weights.any(axis=1)
    rows = {method: own[wanted[own]] for method, own in path.curves.items()}
    return {m: (path.value[own], weights[own]) for m, own in rows.items() if len(own)}
