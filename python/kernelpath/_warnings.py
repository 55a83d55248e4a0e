"""Warnings that point at the user's own line."""

import inspect
import warnings

# What may stand between the user and us, or between two of our own calls.
_PLUMBING = {"kernelpath", "contextlib", "functools", "sklearn", "joblib", "scipy"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _PLUMBING:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
