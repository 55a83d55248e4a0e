"""gamma="cv": the search for a factor of all the widths."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._kernels import Kernel
from .._neighbours.trials import saving
from .._select.judge import FLAT
from .._select.problem import Budget, Lessons, Problem
from .._select.result import Result
from .._typing import Floats

# The error changes slowly with gamma, so strides are long. Seven reach 2,187 times the start.
_GAMMA_STRIDE, _MOST_GAMMA_STRIDES = 3.0, 7
# A further stride must gain as much as the grid loses. One that loses this margin is no plateau.
_WORTHWHILE, _CLEARLY_WORSE = FLAT, 0.2
# The parabola's vertex is worth a fit if it is this many strides from the best point.
_LEAST_VERTEX_SHIFT = 0.1


class Solved(NamedTuple):
    kernel: Kernel
    problem: Problem
    result: Result

    @property
    def errors(self) -> Floats:
        return self.result.choice.errors


# Fits all the rows with one kernel. `fit_model` supplies it.
Trial = Callable[[Kernel, Lessons], Solved]


def search_gamma(kernel: Kernel, fit: Trial, budget: Budget) -> tuple[Solved, str | None]:
    """The fit at the best factor for gamma, and a warning if a limit cut the search short.

    It strides downhill from a factor of 1, and then tries the vertex of a parabola.
    """
    errors: dict[float, float] = {0: 1}
    place, kept = 0.0, fit(kernel, Lessons())
    first, landmarks = kept.errors, {0.0: kept.result.landmarks}

    def error(stride: float) -> float:
        nonlocal place, kept
        if stride not in errors and budget.left >= 2:
            # A narrower kernel needs more landmarks.
            wider = (count for earlier, count in landmarks.items() if earlier < stride)
            lessons = Lessons(kept.errors, landmarks=max(wider, default=0))
            solved = fit(kernel.narrowed(_GAMMA_STRIDE**stride), lessons)
            landmarks[stride] = solved.result.landmarks
            errors[stride] = 1 - saving(first, solved.errors)
            if errors[stride] < errors[place]:
                place, kept = stride, solved
        return errors.setdefault(stride, np.inf)

    # A kernel that is far too wide learns nothing, so going narrower crosses plateaus.
    best = stride = 0
    gain, most = 1 - _WORTHWHILE, _MOST_GAMMA_STRIDES
    while stride <= most and error(stride) < (1 + _CLEARLY_WORSE) * error(best):
        if error(stride) < gain * error(best):
            best = stride
        stride += 1
    while -most < best <= 0 and error(best - 1) < gain * error(best):
        best -= 1

    left, middle, right = (errors.get(best + offset, np.inf) for offset in (-1, 0, 1))
    if middle < min(left, right) and np.isfinite(left + right):
        shift = (left - right) / (2 * (left + right - 2 * middle))
        if abs(shift) > _LEAST_VERTEX_SHIFT:
            error(best + shift)
    factor, warning = _GAMMA_STRIDE**place, None
    if np.inf in errors.values():
        warning = "The search for gamma ended at max_products. Raise it."
    elif abs(best) == most:
        warning = (
            f"The search for gamma ended at its limit, {factor:.3g} times its start, with the "
            "error still falling. Try numbers beyond gamma_"
            + (', or kernel="linear".' if best < 0 else ".")
        )
    return kept, warning
