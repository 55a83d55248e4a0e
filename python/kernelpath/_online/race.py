"""Which steps and iterates race, from an estimator's arguments."""

from typing import Any

import numpy as np

from .._validation import check_choice, check_flag, check_integer, check_number, check_step

# In units of 1 / k(x, x). The logistic loss has a bounded gradient and a small curvature, so it
# takes longer steps. Eight steps and their means fill whole vectors.
_SQUARED_GRID = 0.5 ** np.arange(8)
_LOGISTIC_GRID = 81 / 3.0 ** np.arange(8)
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
    if isinstance(average, str):
        check_choice(average, "average", ("auto",))
        last = averaged = True
    else:
        averaged = check_flag(average, "average")
        last = not averaged
    return {
        "steps": steps.copy(),
        "unit": unit,
        "decay": check_number(given["decay"], "decay", at_least=0, at_most=1),
        "horizon": 0 if horizon is None else check_integer(horizon, "horizon", at_least=1),
        "last": last,
        "averaged": averaged,
        "intercept": check_flag(given["fit_intercept"], "fit_intercept"),
        "loss": loss,
        "targets": targets,
    }
