"""Splitters and random generators, as a name from a fixed list and plain fields."""

import inspect
from typing import Any

import numpy as np
from sklearn import model_selection

from . import requests

_SPLITTERS = {
    name: getattr(model_selection, name)
    for name in (
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "LeavePOut",
        "PredefinedSplit",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedGroupKFold",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
        "TimeSeriesSplit",
    )
}
_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def describe(value: Any) -> tuple[str, list[Any]] | None:
    """The tag and [name, fields] from which `rebuild` makes an equal object, if there are any."""
    kind = type(value)
    if kind in _SPLITTERS.values():
        held = {**getattr(value, "cvargs", {}), **vars(value)}  # repeated splitters use cvargs
        fields = {name: held[name] for name in inspect.signature(kind).parameters}
        if vars(kind(**fields)).keys() == vars(value).keys() - {requests.ATTRIBUTE}:
            if requests.ATTRIBUTE in held:
                fields[requests.ATTRIBUTE] = requests.describe(held[requests.ATTRIBUTE])
            return "splitter", [kind.__name__, fields]
    elif kind in (np.random.RandomState, np.random.Generator):
        legacy = kind is np.random.RandomState
        state = dict(value.get_state(legacy=False) if legacy else value.bit_generator.state)
        if (name := state.pop("bit_generator")) in _BIT_GENERATORS:
            return "random_state" if legacy else "generator", [name, state]
    return None


def rebuild(tag: str, name: str, fields: dict[str, Any]) -> Any:
    known = _SPLITTERS if tag == "splitter" else _BIT_GENERATORS
    if name not in known:
        raise ValueError(f"{name!r} is not a {tag} that may be loaded")
    if tag == "splitter":
        if any(isinstance(field, range) for field in fields.values()):  # of any claimed length
            raise ValueError(f"{name} has a range for an argument")
        wanted = fields.pop(requests.ATTRIBUTE, None)
        splitter = known[name](**fields)
        if wanted is not None:
            setattr(splitter, requests.ATTRIBUTE, dict(wanted))
            requests.rebuild(splitter)
        return splitter
    # NumPy uses these positions as indices without checking them.
    if not (0 <= fields["state"].get("pos", 0) <= 624 and 0 <= fields.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is out of range")
    bits, state = known[name](0), {**fields, "bit_generator": name}
    if tag == "generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
