"""A stream's feature map, to and from the plain values that its model stores."""

from typing import Any

from .._kernels import Kernel
from .._sketches.features import FeatureMap, Fourier, Nystroem
from .._typing import Points

# A stream is exact until it has this many rows for each centre, and then chooses among them.
ROWS_PER_CENTRE = 4


def describe(features: FeatureMap) -> tuple[dict[str, Any], Points]:
    """The map's name and arrays, and its centres if it has any."""
    if isinstance(features, Nystroem):
        return {"name": "nystroem", "whitening": features.whitening}, features.centres
    assert isinstance(features, Fourier)
    return features.plain(), None


def rebuild(description: dict[str, Any], kernel: Kernel, centres: Points) -> FeatureMap:
    if description["name"] == "nystroem":
        return Nystroem(kernel, centres, description["whitening"], None)
    return Fourier.from_plain(description)
