"""What every estimator does: it keeps one fit, whole, and stores it."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._fit.arguments import Arguments
from .._models.coding import Coding
from .._storage import requests
from .._storage.state import State, pickled, unpickled
from .._typing import AnyArray, Floats
from .grouped import Grouped, Read

# What a classifier makes of the function's values.
Reading = Callable[[Coding, Floats], AnyArray]

# The classes that a file may name.
PUBLIC_CLASSES: dict[str, type["Estimator"]] = {}


def fitted(
    place: str, gathered: Callable[[Any, Read], Any] | None = None, *, is_optional: bool = False
) -> Any:
    """A fitted attribute, which lies at this place in the fit. Setting it makes another fit.

    It is `gathered` from the fits of several groups of targets. One that `is_optional` is absent
    where the fit has None.
    """

    def read(estimator: "Estimator") -> Any:
        fit, get = estimator._kept_fit, attrgetter(place)
        if (value := gathered(fit, get) if gathered else get(fit)) is None and is_optional:
            raise AttributeError(f"this {type(estimator).__name__}'s fit has no {place}")
        return value

    def assign(estimator: "Estimator", value: Any = None) -> None:
        if estimator._kept is not None:  # or else a subclass's `fit` sets what ours will replace
            estimator._kept = _replaced(estimator._kept, place.split("."), value)

    return property(read, assign, assign if is_optional else None)


def _replaced(whole: Any, place: list[str], value: Any) -> Any:
    name, *inner = place
    if name not in vars(whole):
        raise AttributeError("this attribute follows from the others, and cannot be set")
    return replace(whole, **{name: _replaced(vars(whole)[name], inner, value) if inner else value})


class Estimator(BaseEstimator):
    """A fit is a value that never changes. So a method that reads `_kept_fit` once sees one model,
    whatever another thread is fitting, and a fit that fails leaves the estimator as it was.
    """

    # The fit's class, which has a `schema`, a `coding`, `state`, `restored` and `check`.
    _FIT: ClassVar[Any]
    _kept: Any = None

    n_features_in_ = fitted("schema.width")
    feature_names_in_ = fitted("schema.feature_names", is_optional=True)

    def __init_subclass__(cls, *, public: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if public:
            cls.__module__ = "kernelpath"  # pickles name this, so that private modules can move
            PUBLIC_CLASSES[cls.__name__] = cls

    def __sklearn_is_fitted__(self) -> bool:
        return self._kept is not None

    @property
    def _kept_fit(self) -> Any:
        check_is_fitted(self)
        return self._kept

    def _arguments(self, **of_fit: Any) -> Arguments:
        return Arguments(self._values() | of_fit, _public_defaults(type(self)))

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _public_defaults(type(self))}

    def _answer(self, fit: Any, X: Any, reading: Reading | None = None) -> AnyArray:
        return read_with(fit, reading)(fit.values(X))

    def get_metadata_routing(self) -> Any:
        """Return what `fit` asks of a router, which includes `groups` if the splitter does."""
        request, cv = super().get_metadata_routing(), getattr(self, "cv", None)
        if hasattr(cv, "get_metadata_routing") and request.fit.requests.get("groups") is None:
            wanted = cv.get_metadata_routing().split.requests.get("groups")  # type: ignore[union-attr]
            request.fit.add_request(param="groups", alias=wanted)
        return request

    def __getstate__(self) -> dict[str, Any]:
        return pickled(state_of(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore(self, unpickled(state))


def read_with(fit: Any, reading: Reading | None) -> Callable[[Floats], AnyArray]:
    return (lambda values: values) if reading is None else partial(reading, fit.coding)


def state_of(model: Estimator) -> State:
    """Attributes that others have added to the estimator are stored too."""
    stored = dict(vars(model))
    parameters = {name: stored.pop(name) for name in _defaults(type(model)) if name in stored}
    if requests.ATTRIBUTE in stored:
        stored[requests.ATTRIBUTE] = requests.describe(stored[requests.ATTRIBUTE])
    fit = stored.pop("_kept", None)
    return State(parameters, (fit.state() if fit else {}) | stored)


def restore(model: Estimator, state: State) -> None:
    """Fill an empty estimator."""
    (parameters, attributes), name = state, type(model).__name__
    defaults = _defaults(type(model))
    if unknown := sorted(parameters.keys() - defaults.keys()):
        raise ValueError(
            f"the stored model has parameters that this release's {name} lacks, {unknown}: "
            "upgrade kernelpath"
        )
    if "_groups" in attributes:
        model._kept = Grouped.restored(attributes, name, model._FIT)
    elif attributes.keys() & {"dual_coef_", "_members"}:
        model._kept = model._FIT.restored(attributes, name)
    given = {name: own for name, own in defaults.items() if own is not inspect.Parameter.empty}
    model.__dict__.update(given | parameters | attributes)
    requests.rebuild(model)


def _defaults(kind: type) -> dict[str, Any]:
    return {name: own.default for name, own in inspect.signature(kind).parameters.items()}


def _public_defaults(kind: type) -> dict[str, Any]:
    """Those of our own class, since a subclass may fix an argument or rename it."""
    return _defaults(next(own for own in kind.__mro__ if own in PUBLIC_CLASSES.values()))
