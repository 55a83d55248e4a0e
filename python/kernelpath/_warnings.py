"""Warnings that point at the user's own line."""

import inspect
import warnings

_OURS = "kernelpath.", "contextlib"  # which runs our context managers


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
