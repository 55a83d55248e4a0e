"""The versioned state of an estimator, which pickle, joblib and `save` all store."""

import inspect
from typing import Any, ClassVar

from . import migrations, requests
from .values import Decoder, Encoder, array_from_bytes

FORMAT_VERSION = 4

# _MIGRATIONS[v] changes the parameters and attributes of version v, in place, into those of v + 1.
_MIGRATIONS = {1: migrations.to_version_2, 2: migrations.to_version_3, 3: migrations.to_version_4}

# The classes that a file may name.
_PUBLIC_NAMES = (
    "KernelRegressor",
    "KernelClassifier",
    "OnlineKernelRegressor",
    "OnlineKernelClassifier",
    "AutoKernelRegressor",
    "AutoKernelClassifier",
)
PUBLIC_CLASSES: dict[str, type["VersionedState"]] = {}


class VersionedState:
    """Pickles an estimator as plain values under its public name."""

    # Attributes that only save time, and that the estimator rebuilds when they are missing.
    _NOT_STORED: ClassVar[tuple[str, ...]] = ()
    # The class of the estimators in `estimators_`, if it has that attribute.
    _MEMBER: ClassVar[Any] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("kernelpath.") and cls.__name__ in _PUBLIC_NAMES:
            cls.__module__ = "kernelpath"  # so that private modules can move
            PUBLIC_CLASSES[cls.__name__] = cls

    def __getstate__(self) -> dict[str, Any]:
        encoder = Encoder(keep_objects=True)
        state = state_of(self, encoder)
        # NumPy's own pickles name private modules, which differ between NumPy 1 and 2.
        arrays = [(array.dtype.str, array.shape, array.tobytes()) for array in encoder.arrays]
        return {**state, "arrays": arrays, "objects": encoder.objects}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state)
        arrays = [array_from_bytes(*parts) for parts in state["arrays"]]
        restore(self, state, Decoder(arrays, state["objects"]))


def state_of(model: VersionedState, encoder: Encoder) -> dict[str, Any]:
    """The state as JSON. Its arrays go to the encoder."""
    stored = {name: value for name, value in vars(model).items() if name not in model._NOT_STORED}
    if requests.ATTRIBUTE in stored:
        stored[requests.ATTRIBUTE] = requests.describe(stored[requests.ATTRIBUTE])
    members = stored.pop("estimators_", []) if model._MEMBER else []
    values = {name: encoder.encode(value, name) for name, value in stored.items()}
    parameters = {name: values.pop(name) for name in _parameters(model) if name in values}
    state = {"format_version": FORMAT_VERSION, "parameters": parameters, "attributes": values}
    return state | ({"members": [state_of(own, encoder) for own in members]} if members else {})


def check_version(state: dict[str, Any]) -> None:
    version = state.get("format_version")
    if type(version) is not int or version < 1:
        raise ValueError(f"the stored model has no valid format version: {version!r}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the model was stored in format version {version}, and this release reads up to "
            f"version {FORMAT_VERSION}: upgrade kernelpath"
        )


def restore(model: VersionedState, state: dict[str, Any], decoder: Decoder) -> None:
    """Fill an empty model from a state whose version has been checked."""
    parameters, attributes = (
        {name: decoder.decode(node) for name, node in state[part].items()}
        for part in ("parameters", "attributes")
    )
    for own in state.get("members", ()):
        check_version(own)
        restore(member := model._MEMBER.__new__(model._MEMBER), own, decoder)
        attributes.setdefault("estimators_", []).append(member)
    for version in range(state["format_version"], FORMAT_VERSION):
        _MIGRATIONS[version](type(model), parameters, attributes)

    known = _parameters(model)
    if unknown := sorted(parameters.keys() - known.keys()):
        raise ValueError(
            f"the stored model has parameters that this release's {type(model).__name__} lacks, "
            f"{unknown}: upgrade kernelpath"
        )
    defaults = {name: p.default for name, p in known.items() if p.default is not p.empty}
    vars(model).update({**defaults, **parameters, **attributes})
    requests.rebuild(model)


def _parameters(model: VersionedState) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(type(model)).parameters)
