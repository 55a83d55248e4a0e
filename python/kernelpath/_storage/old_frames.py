"""How a model of version 3 read its columns."""

from typing import Any


def to_version_4(attributes: dict[str, Any]) -> None:
    """It did not record time zones, and it took text letter for letter."""
    if "n_features_in_" not in attributes:
        return
    attributes.setdefault("_names", [])
    if "_kinds" in attributes:
        attributes["_forms"] = [
            {"kind": kind, "came_as": came_as, "is_literal": True, "has_strays": came_as == "label"}
            for came_as, kind in attributes.pop("_kinds")
        ]
    else:
        _add_zones(attributes, "_time_units")
    if "classes_" not in attributes:
        _add_zones(attributes, "_target_units")


def _add_zones(attributes: dict[str, Any], name: str) -> None:
    """Version 1 kept no units, so its times are counted in their own."""
    units = attributes.get(name)
    attributes[name] = None if units is None else {j: (own, None) for j, own in units.items()}
