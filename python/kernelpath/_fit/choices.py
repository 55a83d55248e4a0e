"""What `method`, `n_iter`, `alpha` and `solver` ask for together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._data.folds import rereadable
from .._losses import Loss, SquaredLoss
from .._methods import METHODS, Method
from .._select.rules import RULES
from .._select.rules.given import Given
from .._select.rules.rule import Rule
from .._solvers.recursion import needs_newton
from .._typing import Indices
from .._validation import check_choice, check_integer, check_number, is_default
from .arguments import Arguments

_BY_TARGET = "method", "n_iter", "alpha"


def checked_rule(arguments: Arguments, loss: Loss, k: int) -> Rule:
    """For k scores. An alpha fixes the model, whatever the rule."""
    n_iter, method = arguments.values["n_iter"], arguments.given["method"]
    kind = RULES[check_choice(n_iter, "n_iter", RULES)] if isinstance(n_iter, str) else None
    if has_neighbours := arguments.given["n_neighbors"] is not None:
        _refuse_all_but_ridge(arguments.values, loss)
    if not isinstance(loss, SquaredLoss):
        _refuse_least_squares_options(arguments.values, loss)
    if kind is None:
        return _given_models(arguments, arguments.read("n_iter"), k)
    if arguments.given["alpha"] is not None:
        return _given_models(arguments, None, k)

    arguments.read("n_iter")
    if not isinstance(method, str):
        raise ValueError("method must be one name when a rule chooses n_iter")
    if method != "auto":
        names = [method]
    elif isinstance(loss, SquaredLoss) and not has_neighbours:
        names = ["ridge", "gd", "nu", "nesterov"] if kind.compares else ["gd"]
    else:  # the direct solver cannot fit ridge with another loss
        is_direct = arguments.values["solver"] == "direct" and not has_neighbours
        names = ["nesterov" if is_direct and not loss.has_log_link else "ridge"]
    methods = [_method(name, arguments) for name in names]
    return kind(methods, **{name: arguments.read(name) for name in kind.reads})


def checked_solver(asked: str, rule: Rule, loss: Loss) -> str:
    is_newton = needs_newton(loss, rule)
    if asked == "newton" and not is_newton:
        raise ValueError(
            'solver="newton" needs method="ridge" or an alpha, and another loss than "squared". '
            'Otherwise use solver="auto"'
        )
    if asked == "direct" and is_newton:
        raise ValueError(
            f'solver="direct" cannot fit ridge with loss="{loss.name}": use solver="auto"'
        )
    return asked if isinstance(loss, SquaredLoss) else "newton" if is_newton else "direct"


def holds_rows_out(values: Mapping[str, Any]) -> bool:
    """A rule may, or else the search for a given model's gamma or kernel. Neighbours always do.

    It raises nothing, since an estimator that is not yet fitted asks too.
    """
    n_iter, alpha, gamma, kernel = (values[own] for own in ("n_iter", "alpha", "gamma", "kernel"))
    if values["n_neighbors"] is not None:
        return True
    if isinstance(n_iter, str) and alpha is None:
        return n_iter in RULES and RULES[n_iter].validates
    return is_default(gamma, "cv") or is_default(gamma, "learn") or is_default(kernel, "auto")


def of_groups(arguments: Arguments, columns: Sequence[Indices]) -> list[Arguments]:
    """For each group of targets, with its share of the values that are given for each target."""
    if len(columns) == 1:
        return [arguments]
    values = arguments.values | {"cv": rereadable(arguments.values["cv"])}
    k = sum(map(len, columns))
    lists = {name: _each(values[name], name, k) for name in _BY_TARGET if np.ndim(values[name])}
    return [
        Arguments(
            values | {name: [own[j] for j in at] for name, own in lists.items()}, arguments.defaults
        )
        for at in columns
    ]


def _method(name: Any, arguments: Arguments) -> Method:
    parameter = METHODS[name := check_choice(name, "method", METHODS)]
    return Method(name, arguments.read(parameter)) if parameter else Method(name)


def _given_models(arguments: Arguments, n_iter: Any, k: int) -> Given:
    """A method and its iteration or alpha, for each of the k targets."""
    asked = {"n_iter": n_iter} | {name: arguments.given[name] for name in ("method", "alpha")}
    methods, values = [], []
    for t, name, ridge in zip(*(_each(own, key, k) for key, own in asked.items()), strict=True):
        if name == "auto":
            name = "gd" if ridge is None else "ridge"
        methods.append(_method(name, arguments))
        if name == "ridge":
            if t is not None:
                raise ValueError(f"n_iter={t!r} has no meaning for ridge, which alpha regularises")
            values.append(check_number(ridge, "alpha", at_least=0))
        else:
            if ridge is not None:
                raise ValueError(f'alpha belongs to method="ridge", not method="{name}"')
            values.append(check_integer(t, "n_iter", at_least=0))
    return Given.of([methods], np.array([values]), trace=True)


def _each(value: Any, name: str, k: int) -> list[Any]:
    if value is None or isinstance(value, str) or np.ndim(value) == 0:
        return [value.item() if isinstance(value, np.ndarray) else value] * k
    if np.shape(value) not in ((k,), (1,)):
        raise ValueError(f"{name} has shape {np.shape(value)}, but y has {k} target(s)")
    return list(value) * (k // len(value))


def _refuse_all_but_ridge(given: dict[str, Any], loss: Loss) -> None:
    def refuse(option: str, instead: str) -> None:
        raise ValueError(
            "n_neighbors solves a ridge regression around each row, and never multiplies by the "
            f"whole kernel matrix, which {option} needs. Use {instead}, or leave n_neighbors out"
        )

    if not isinstance(loss, SquaredLoss):
        refuse(f'loss="{loss.name}"', 'loss="squared"')
    for name in np.ravel(given["method"]).tolist():
        if check_choice(name, "method", ["auto", *METHODS]) not in ("auto", "ridge"):
            refuse(f'method="{name}"', 'method="ridge"')
    for value in np.ravel(given["n_iter"]).tolist():
        is_rule = isinstance(value, str) and value in RULES
        if value is not None and not (is_rule and RULES[value].validates):
            refuse(f"n_iter={value!r}", 'n_iter="cv" or an alpha')


def _refuse_least_squares_options(given: dict[str, Any], loss: Loss) -> None:
    """Replay, the spectral rules and the other momenta all rest on a linear gradient."""

    def refuse(option: str, instead: str) -> None:
        raise ValueError(f'{option} needs loss="squared". With loss="{loss.name}", {instead}')

    if given["solver"] not in ("auto", "direct", "newton"):
        refuse(f'solver="{given["solver"]}"', 'use solver="auto"')
    n_iter = given["n_iter"]
    if isinstance(n_iter, str) and not RULES[n_iter].validates:
        refuse(f'n_iter="{n_iter}"', 'use n_iter="cv" or a number')
    able, instead = ["auto", "ridge", "gd", "nesterov"], 'use method="ridge", "gd" or "nesterov"'
    if loss.has_log_link:
        able, instead = ["auto", "ridge"], 'no fixed step is safe: use method="ridge", or an alpha'
        if not isinstance(n_iter, str) and any(own is not None for own in np.ravel(n_iter)):
            raise ValueError(f'n_iter={n_iter!r} takes fixed steps. With loss="poisson", {instead}')
    for name in np.ravel(given["method"]).tolist():
        if check_choice(name, "method", ["auto", *METHODS]) not in able:
            refuse(f'method="{name}"', instead)
