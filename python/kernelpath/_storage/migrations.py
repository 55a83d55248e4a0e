"""From each older format version to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import old_frames, old_sketches


def _to_version_2(kind: type, parameters: dict[str, Any], attributes: dict[str, Any]) -> None:
    """A fitted batch model gains `solver_`, and what a free intercept needs."""
    if "_recipe" not in attributes:
        return
    recipe, stages = attributes["_recipe"], attributes["_stages"]
    if "sketch" not in recipe:
        recipe["origin"] = None
    intercepts = None if stages is None else np.tile(attributes["intercept_"], (len(stages), 1))
    attributes.update(solver_=None, _stage_intercepts=intercepts)


def _to_version_3(kind: type, parameters: dict[str, Any], attributes: dict[str, Any]) -> None:
    """A fitted model has none of what deviations and calibrated probabilities rest on."""
    if "_recipe" in attributes or "estimators_" in attributes:
        if "classes_" in attributes:
            attributes["_calibration"] = None
        elif "_recipe" in attributes:
            attributes["_evidence"] = None


def _to_version_4(kind: type, parameters: dict[str, Any], attributes: dict[str, Any]) -> None:
    """A stream's gamma is settled."""
    if "_state" in attributes:
        attributes["_opening"] = None
    old_frames.to_version_4(attributes)
    old_sketches.to_version_4(attributes)


# MIGRATIONS[v] changes the parameters and attributes of version v, in place, into those of v + 1.
MIGRATIONS: dict[int, Callable[[type, dict[str, Any], dict[str, Any]], None]] = {
    1: _to_version_2,
    2: _to_version_3,
    3: _to_version_4,
}
