"""What `method`, `n_iter` and `alpha` ask for together."""

from typing import Any

import numpy as np

from .._methods import Method
from .._select.rules import RULES
from .._select.rules.given import Given
from .._validation import check_choice, check_integer, check_number


def _each(value: Any, name: str, k: int) -> list[Any]:
    if value is None or isinstance(value, str) or np.ndim(value) == 0:
        return [value.item() if isinstance(value, np.ndarray) else value] * k
    if np.shape(value) not in ((k,), (1,)):
        raise ValueError(f"{name} has shape {np.shape(value)}, but y has {k} target(s)")
    return list(value) * (k // len(value))


def is_searched(n_iter: Any, alpha: Any) -> bool:
    """Whether a rule chooses the model. An alpha fixes it, whatever the rule."""
    if isinstance(n_iter, str):
        check_choice(n_iter, "n_iter", RULES)
        return alpha is None
    return False


def searched_methods(method: Any, automatic: list[str], parameters: dict[str, Any]) -> list[Method]:
    if not isinstance(method, str):
        raise ValueError("method must be one name when a rule chooses n_iter")
    names = automatic if method == "auto" else [method]
    return [Method.checked(name, **parameters) for name in names]


def given_models(method: Any, n_iter: Any, alpha: Any, k: int, parameters: dict[str, Any]) -> Given:
    """A method and its iteration or alpha, for each of the k targets."""
    iterations = [None] * k if isinstance(n_iter, str) else _each(n_iter, "n_iter", k)
    methods, values = [], []
    for name, t, ridge in zip(
        _each(method, "method", k), iterations, _each(alpha, "alpha", k), strict=True
    ):
        if name == "auto":
            name = "gd" if ridge is None else "ridge"
        methods.append(Method.checked(name, **parameters))
        if name == "ridge":
            if t is not None:
                raise ValueError(f"n_iter={t!r} has no meaning for ridge, which alpha regularises")
            values.append(check_number(ridge, "alpha", at_least=0))
        else:
            if ridge is not None:
                raise ValueError(f'alpha belongs to method="ridge", not method="{name}"')
            values.append(check_integer(t, "n_iter", at_least=0))
    return Given.of([methods], np.array([values]), trace=True)
