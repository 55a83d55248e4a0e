"""How a model of version 3 read its columns."""

from typing import Any


def to_version_4(attributes: dict[str, Any]) -> None:
    """Nothing has changed yet."""
