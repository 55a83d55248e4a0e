"""Which steps and iterates race, from an estimator's arguments."""

from typing import Any

import numpy as np

from .._fit.arguments import Arguments
from .._typing import Floats
from .._validation import (
    check_choice,
    check_flag,
    check_intercept,
    check_number,
)

# In units of 1 / k(x, x). The logistic loss has a bounded gradient and a small curvature, so it
# takes longer steps. Eight candidates and their means fill whole vectors.
_SQUARED_GRID = np.array([1, 1 / 2, 1 / 4, 1 / 8, 1 / 20, 1 / 50, 1 / 125])
_LOGISTIC_GRID = 27 / 3.0 ** np.arange(7)

# The intercept is learned as a constant that is added to the kernel: this share of k(x, x). At one
# half, the step 1 / max k(x, x) is still stable. The eighth candidate spends most of its step on
# the intercept, to follow a drifting level.
_SHARE, _DRIFT_SHARE = 0.5, 2.0
_DRIFT_STEP = {False: 1.0, True: 3.0}  # by whether the loss is logistic

# forgetting="auto" races the longest step again with each of these.
_FORGETTING_GRID = np.array([0.003, 0.02, 0.1, 0.3])
_FORGETFUL_STEP = 1.5  # an update fades at once, so it overshoots. Steps below 2 are stable.
_MOST_FADING = 1e6  # within one sweep, which leaves float32 its range

_LOGISTIC_CURVATURE = {True: 1 / 4, False: 1 / 2}  # by whether there are two classes


def stream_settings(arguments: Arguments, loss: str, targets: int) -> dict[str, Any]:
    """The arguments of the core's `Stream`, as plain values."""
    given, step = arguments.given, arguments.read("step")
    average, decay = given["average"], check_number(given["decay"], "decay", at_least=0, at_most=1)
    if step == "auto":
        steps, unit = _LOGISTIC_GRID if loss == "logistic" else _SQUARED_GRID, "typical"
    elif step == "bound":
        curvature = _LOGISTIC_CURVATURE[targets == 1] if loss == "logistic" else 1
        steps, unit = np.array([1 / curvature]), "largest"
    else:
        steps, unit = np.array([step]), "given"
    intercept = bool(check_intercept(given["fit_intercept"]))  # a stream always learns it
    shares = np.full(len(steps), _SHARE if intercept else 0.0)
    if intercept and step == "auto":
        steps = np.append(steps, _DRIFT_STEP[loss == "logistic"])
        shares = np.append(shares, _DRIFT_SHARE)
    if isinstance(average, str):
        check_choice(average, "average", ("auto",))
        last = averaged = True
    else:
        averaged = check_flag(average, "average")
        last = not averaged
    forgetting, longer = given["forgetting"], _FORGETFUL_STEP if step == "auto" else 1
    if isinstance(forgetting, str):
        check_choice(forgetting, "forgetting", ("auto",))
        rates, more = np.append(np.zeros(len(steps)), _FORGETTING_GRID), len(_FORGETTING_GRID)
        steps, shares = (np.append(row, np.full(more, row.max())) for row in (steps, shares))
    else:
        rates = np.full(len(steps), check_number(forgetting, "forgetting", at_least=0, below=1))
    if rates.any() and not last:
        raise ValueError("forgetting needs the last iterate, so it does not go with average=True")
    return {
        "steps": np.where(rates > 0, longer, 1) * steps,
        "keeps": 1 - rates,
        "shares": shares,
        "unit": unit,
        "decay": decay,
        "horizon": (arguments.read("horizon") or 0) if decay else 0,
        "last": last,
        "averaged": averaged and not rates.all(),
        "intercept": intercept,
        "loss": loss,
        "targets": targets,
    }


def longest_sweep(keeps: Floats) -> int | None:
    """The rows that the exact model may learn in one sweep. None means any number."""
    if (least := keeps.min()) == 1:
        return None
    return 1 + int(np.log(_MOST_FADING) / -np.log(least))
