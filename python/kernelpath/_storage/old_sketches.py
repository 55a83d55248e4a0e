"""What a sketch of version 3 kept for its deviations."""

from typing import Any


def to_version_4(attributes: dict[str, Any]) -> None:
    """Nothing has changed yet."""
