"""From each older format version to the next."""

from typing import Any

import numpy as np

from . import old_frames, old_sketches


def to_version_2(kind: type, parameters: dict[str, Any], attributes: dict[str, Any]) -> None:
    """A fitted batch model gains `solver_`, and what a free intercept needs."""
    if "_recipe" not in attributes:
        return
    recipe, stages = attributes["_recipe"], attributes["_stages"]
    if "sketch" not in recipe:
        recipe["origin"] = None
    intercepts = None if stages is None else np.tile(attributes["intercept_"], (len(stages), 1))
    attributes.update(solver_=None, _stage_intercepts=intercepts)


def to_version_3(kind: type, parameters: dict[str, Any], attributes: dict[str, Any]) -> None:
    """A fitted model has none of what deviations and calibrated probabilities rest on."""
    if "_recipe" in attributes or "estimators_" in attributes:
        if "classes_" in attributes:
            attributes["_calibration"] = None
        elif "_recipe" in attributes:
            attributes["_evidence"] = None


def to_version_4(kind: type, parameters: dict[str, Any], attributes: dict[str, Any]) -> None:
    """A stream's gamma is settled."""
    if "_state" in attributes:
        attributes["_opening"] = None
    old_frames.to_version_4(attributes)
    old_sketches.to_version_4(attributes)
