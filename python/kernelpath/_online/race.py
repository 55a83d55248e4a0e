"""Which steps and iterates race, from an estimator's arguments."""

from typing import Any

import numpy as np

from .._validation import check_choice, check_flag, check_integer, check_number, check_step

# In units of 1 / k(x, x). The logistic loss has a bounded gradient and a small curvature, so it
# takes longer steps. Eight candidates and their means fill whole vectors.
_SQUARED_GRID = np.array([1, 1 / 2, 1 / 4, 1 / 8, 1 / 20, 1 / 50, 1 / 125])
_LOGISTIC_GRID = 27 / 3.0 ** np.arange(7)

# The intercept is learned as a constant that is added to the kernel: this share of k(x, x). At one
# half, the step 1 / max k(x, x) is still stable. The eighth candidate spends most of its step on
# the intercept, to follow a drifting level.
_SHARE, _DRIFT_SHARE = 0.5, 2.0
_DRIFT_STEP = {False: 1.0, True: 3.0}  # by whether the loss is logistic

_LOGISTIC_CURVATURE = {True: 1 / 4, False: 1 / 2}  # by whether there are two classes


def stream_settings(given: dict[str, Any], loss: str, targets: int) -> dict[str, Any]:
    """The arguments of the core's `Stream`, as plain values."""
    step, average, horizon = check_step(given["step"]), given["average"], given["horizon"]
    if step == "auto":
        steps, unit = _LOGISTIC_GRID if loss == "logistic" else _SQUARED_GRID, "typical"
    elif step == "bound":
        curvature = _LOGISTIC_CURVATURE[targets == 1] if loss == "logistic" else 1
        steps, unit = np.array([1 / curvature]), "largest"
    else:
        steps, unit = np.array([step]), "given"
    intercept = check_flag(given["fit_intercept"], "fit_intercept")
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
    return {
        "steps": steps.copy(),
        "shares": shares,
        "unit": unit,
        "decay": check_number(given["decay"], "decay", at_least=0, at_most=1),
        "horizon": 0 if horizon is None else check_integer(horizon, "horizon", at_least=1),
        "last": last,
        "averaged": averaged,
        "intercept": intercept,
        "loss": loss,
        "targets": targets,
    }
