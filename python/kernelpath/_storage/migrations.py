"""From each older format version to the next. Only this package knows an older one's layout."""

from typing import Any

import numpy as np

from .._tables.numbers import STAND_INS
from .._typing import Stored
from .._uncertainty.evidence import Evidence
from . import old_frames, old_sketches


def to_version_2(parameters: Stored, attributes: Stored) -> None:
    """A fitted batch model gains `solver_`, and what a free intercept needs."""
    if "_recipe" not in attributes:
        return
    recipe, stages = attributes["_recipe"], attributes["_stages"]
    if "sketch" not in recipe:
        recipe["origin"] = None
    intercepts = None if stages is None else np.tile(attributes["intercept_"], (len(stages), 1))
    attributes.update(solver_=None, _stage_intercepts=intercepts)


def to_version_3(parameters: Stored, attributes: Stored) -> None:
    """A fitted model has none of what deviations and calibrated probabilities rest on."""
    if "_recipe" in attributes or "_members" in attributes:
        if _is_classifier(attributes):
            attributes["_calibration"] = None
        elif "_recipe" in attributes:
            attributes["_evidence"] = None


def to_version_4(parameters: Stored, attributes: Stored) -> None:
    """A stream's gamma is settled."""
    if "_state" in attributes:
        attributes["_opening"] = None
    old_frames.to_version_4(attributes)
    old_sketches.to_version_4(attributes)


def to_version_5(parameters: Stored, attributes: Stored) -> None:
    """Each part of a fit lists its own keys, and none is left out for a default."""
    if "n_features_in_" not in attributes:
        return
    attributes["_row_kind"] = "numbers"
    if callable(attributes.get("_formula", {}).get("kernel")):
        attributes["_row_kind"] = "flat" if np.ndim(attributes["X_fit_"]) == 1 else "own"
    for name in ("_time_units", "_target_units"):
        attributes.setdefault(name, {})
    if "_members" in attributes:
        leader = attributes["_members"][0].attributes
        attributes.update(_importances=attributes.get("_importances"), attempts_=[])
        attributes["n_products_"] = sum(m.attributes["n_products_"] for m in attributes["_members"])
        if _is_classifier(attributes):
            attributes.update(_fitted_classes=leader["_fitted_classes"], _logistic=False)
    else:
        (_batch_to_version_5 if "_recipe" in attributes else _stream_to_version_5)(attributes)
    if _is_classifier(attributes):
        attributes.setdefault("_fitted_classes", np.ones(len(attributes["classes_"]), bool))
        attributes.setdefault("_multilabel", False)
        attributes.setdefault("_calibration", None)


def _batch_to_version_5(attributes: Stored) -> None:
    recipe = attributes["_recipe"]
    attributes.update(_features=recipe.pop("sketch", None), _origin=recipe.pop("origin", None))
    attributes.update(attempts_=[], huber_delta_=attributes.get("huber_delta_"))
    if _is_classifier(attributes):
        attributes["_logistic"] = recipe["loss"]["name"] == "logistic"
    if attributes["_stages"] is not None:
        del attributes["_recipe"]
        return
    del attributes["_stages"], attributes["_stage_intercepts"], recipe["solver"]
    if attributes.get("_evidence", True) is None:  # it counts as a fit that held nothing out
        weights, is_free = recipe["weights"], recipe["fit_intercept"] == "free"
        mean, k = float(weights.sum() / np.count_nonzero(weights)), recipe["targets"].shape[1]
        attributes["_evidence"] = vars(Evidence.unwitnessed(len(weights), mean, k, is_free=is_free))


def _stream_to_version_5(attributes: Stored) -> None:
    """What it reports is read from its state."""
    settings = attributes["_settings"]
    settings.setdefault("keeps", np.ones(len(settings["steps"])))
    for name in ("_features", "_plan", "_origin"):
        attributes.setdefault(name, None)
    for name in ("step_", "average_", "forgetting_", "running_error_", "n_samples_seen_"):
        attributes.pop(name, None)
    if _is_classifier(attributes):
        attributes["_logistic"] = settings["loss"] == "logistic"


def to_version_6(parameters: Stored, attributes: Stored) -> None:
    """No model has neighbours, so none has tried sizes."""
    if "path_" in attributes:
        attributes["path_"]["sizes"] = None


def to_version_7(parameters: Stored, attributes: Stored) -> None:
    """No model has a log link, offsets or held-out predictions, and a table has one panel."""
    if "_fitted_classes" in attributes:
        attributes["_offsets"] = None
    if "dual_coef_" in attributes:
        attributes["_has_log_link"] = False
    if "path_" in attributes:
        attributes["_out_of_fold"] = None
    if "_members" not in attributes:
        return
    for part in attributes["_parts"]:
        part.update(
            {"position": {"reach": [0.25, 0.25]}, "phase": {"zone": 0.0}}.get(part["kind"], {})
        )
    shares, features = attributes.pop("estimator_weights_"), np.arange(len(attributes["_columns"]))
    terms: list[Any] = [[features, metric, {}] for metric in attributes.pop("_metrics")]
    each = [member.attributes.get("_evidence") for member in attributes["_members"]]
    attributes["_panels"] = [
        {
            "blend": {"shares": shares, "terms": terms, "coding": None},
            "optimisms": [1.0] * len(terms),
            "scores": None,
            "residuals": attributes.pop("_residuals", None),
            "misses": np.tensordot(shares, [own["misses"] for own in each], 1)
            if all(each)
            else None,
            "out_of_fold": None,
        }
    ]


def to_version_8(parameters: Stored, attributes: Stored) -> None:
    """Intervals stay symmetric, and a table's parts say which cells are unknown to it."""
    if attributes.get("_evidence"):
        attributes["_evidence"]["may_skew"] = False
    parts = attributes.get("_parts", ())
    gapped = {part["column"] for part in parts if part["kind"] == "missing"}
    for part in parts:
        if part["kind"] == "position":
            places, knots = (np.arange(STAND_INS) + 0.5) / STAND_INS, part["knots"]
            part["usual"] = np.interp(places, np.linspace(0, 1, len(knots)), knots)
            part["novelty"] = float(part["column"] not in gapped)
        if part["kind"] == "table":
            gap, new = part["table"][-2:]
            part["novelty"] = np.append(np.zeros(len(part["levels"])), [(gap == new).all(), 1])


def _is_classifier(attributes: Stored) -> bool:
    """A subclass of a regressor may have given it `classes_`."""
    if "_settings" in attributes:
        return bool(attributes["_settings"]["loss"] != "squared")
    return "_residuals" not in attributes
