"""gamma="cv": the search for a factor of all the widths."""

from collections.abc import Callable

import numpy as np

from .._select import constants
from .._select.problem import Budget, Lessons
from .._select.result import Result


def search_gamma(
    fit: Callable[[float, Lessons], Result], budget: Budget
) -> tuple[float, Result, str | None]:
    """The best factor for gamma, its fit, and a warning if a limit cut the search short.

    It strides downhill from a factor of 1, and then tries the vertex of a parabola.
    """
    errors: dict[float, float] = {0: 1}
    place, kept = 0.0, fit(1, Lessons())
    first, landmarks = kept.choice.errors, {0.0: kept.landmarks}

    def error(stride: float) -> float:
        nonlocal place, kept
        if stride not in errors and budget.left >= 2:
            # A narrower kernel needs more landmarks.
            wider = (count for earlier, count in landmarks.items() if earlier < stride)
            lessons = Lessons(kept.choice.errors, max(wider, default=0))
            result = fit(constants.GAMMA_STRIDE**stride, lessons)
            landmarks[stride] = result.landmarks
            # Each target counts by its change relative to the first bandwidth's error.
            changes = (result.choice.errors - first) / np.maximum(abs(first), 1e-300)
            errors[stride] = 1 + float(changes.mean())
            if errors[stride] < errors[place]:
                place, kept = stride, result
        return errors.setdefault(stride, np.inf)

    # A kernel that is far too wide learns nothing, so going narrower crosses plateaus.
    best = stride = 0
    gain, most = 1 - constants.WORTHWHILE, constants.MOST_GAMMA_STRIDES
    while stride <= most and error(stride) < (1 + constants.CLEARLY_WORSE) * error(best):
        if error(stride) < gain * error(best):
            best = stride
        stride += 1
    while -most < best <= 0 and error(best - 1) < gain * error(best):
        best -= 1

    left, middle, right = (errors.get(best + offset, np.inf) for offset in (-1, 0, 1))
    if middle < min(left, right) and np.isfinite(left + right):
        shift = (left - right) / (2 * (left + right - 2 * middle))
        if abs(shift) > constants.LEAST_VERTEX_SHIFT:
            error(best + shift)
    factor, warning = constants.GAMMA_STRIDE**place, None
    if np.inf in errors.values():
        warning = "The search for gamma ended at max_products. Raise it."
    elif abs(best) == most:
        warning = (
            f"The search for gamma ended at its limit, {factor:.3g} times its start, with the "
            "error still falling. Try numbers beyond gamma_"
            + (', or kernel="linear".' if best < 0 else ".")
        )
    return factor, kept, warning
