"""The versioned state of an estimator, which pickle, joblib and `save` all store."""

from typing import Any, NamedTuple

from .._typing import Stored
from . import migrations
from .values import Decoder, Encoder, array_from_bytes

FORMAT_VERSION = 8

# _MIGRATIONS[v] changes the parameters and attributes of version v, in place, into those of v + 1.
_MIGRATIONS = {
    1: migrations.to_version_2,
    2: migrations.to_version_3,
    3: migrations.to_version_4,
    4: migrations.to_version_5,
    5: migrations.to_version_6,
    6: migrations.to_version_7,
    7: migrations.to_version_8,
}


class State(NamedTuple):
    parameters: Stored
    attributes: Stored  # where "_members" is a list of states


def encoded(state: State, encoder: Encoder) -> dict[str, Any]:
    """As JSON. Its arrays go to the encoder."""
    attributes = dict(state.attributes)
    members = [encoded(own, encoder) for own in attributes.pop("_members", ())]
    document: dict[str, Any] = {"format_version": FORMAT_VERSION}
    for part, values in (("parameters", state.parameters), ("attributes", attributes)):
        document[part] = {name: encoder.encode(value, name) for name, value in values.items()}
    return document | ({"members": members} if members else {})


def decoded(document: dict[str, Any], decoder: Decoder) -> State:
    """In the present version."""
    check_version(document)
    parts = (document[part].items() for part in State._fields)
    state = State(*({name: decoder.decode(node) for name, node in part} for part in parts))
    if "members" in document:
        state.attributes["_members"] = [decoded(own, decoder) for own in document["members"]]
    for version in range(document["format_version"], FORMAT_VERSION):
        _MIGRATIONS[version](*state)
    return state


def check_version(document: dict[str, Any]) -> None:
    version = document.get("format_version")
    if type(version) is not int or version < 1:
        raise ValueError(f"the stored model has no valid format version: {version!r}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the model was stored in format version {version}, and this release reads up to "
            f"version {FORMAT_VERSION}: upgrade kernelpath"
        )


def pickled(state: State) -> dict[str, Any]:
    document = encoded(state, encoder := Encoder(keep_objects=True))
    # NumPy's own pickles name private modules, which differ between NumPy 1 and 2.
    arrays = [(array.dtype.str, array.shape, array.tobytes()) for array in encoder.arrays]
    return {**document, "arrays": arrays, "objects": encoder.objects}


def unpickled(document: dict[str, Any]) -> State:
    check_version(document)
    arrays = [array_from_bytes(*parts) for parts in document["arrays"]]
    return decoded(document, Decoder(arrays, document["objects"]))
