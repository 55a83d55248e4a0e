"""A result in the user's units: `path_` and the fitted choices."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._select.result import Result
from .._select.rules.rule import Rule
from .fitter import problem_of


def _per_target(values: list[Any], single: bool) -> Any:
    if single:
        return values[0]
    return np.array(values, dtype=object if None in values else None)


def fitted_choices(result: Result, single: bool) -> dict[str, Any]:
    """Scalars if `single`, and otherwise arrays with an entry for each target."""
    chosen = result.choice.path[result.choice.best]
    pairs = list(zip(chosen.method, chosen.value.tolist(), strict=True))
    choices = {
        "method_": [method.name for method, _ in pairs],
        "n_iter_": [None if method.is_ridge else int(value) for method, value in pairs],
        "alpha_": [value if method.is_ridge else None for method, value in pairs],
        "effective_time_": chosen.time.tolist(),
    }
    return {name: _per_target(values, single) for name, values in choices.items()}


def path_record(result: Result, rule: Rule, single: bool, optimism: float) -> Bunch:
    """See docs/api.md for the fields."""
    choice, table, problem = result.choice, result.choice.path, problem_of(result)
    ridge = np.array([method.is_ridge for method in table.method])
    path = Bunch(
        method=np.array([method.name for method in table.method]),
        iteration=np.where(ridge, np.nan, table.value),
        alpha=np.where(ridge, table.value, np.nan),
        effective_time=table.time,
        best_index=_per_target(choice.best.tolist(), single),
        stop_reason=_per_target(result.reasons, single),
        **dict.fromkeys(("validation_error", "validation_std", "fold_errors")),
        **dict.fromkeys(("criterion", "degrees_of_freedom", "noise_std")),
    )

    def shown(values: Any, units: Any) -> Any:
        # The square of a huge y overflows, and zero must stay zero.
        values = values * np.where(values == 0, 1, units)
        return values.mean(axis=-1) if single else values

    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        path.training_error = shown(table.training_error, problem.scale**2)
        path.solver_error = shown(table.solver_error, problem.scale)
        if problem.judged:
            errors, units = problem.score.reported(problem, table.fold_errors)
            units = units * optimism
            path.fold_errors = shown(errors, units)
            path.validation_error = shown(errors.mean(axis=1), units)
            path.validation_std = shown(errors.std(axis=1), units)
        if choice.criterion is not None and not rule.validates:
            squared = rule.compares and not problem.score.joint
            path.criterion = shown(choice.criterion, problem.scale**2 if squared else 1)
            if choice.noise is not None or not problem.judged:  # else folds stood in for GCV
                path.degrees_of_freedom = table.degrees_of_freedom
        if choice.noise is not None:
            path.noise_std = _per_target((choice.noise * problem.scale).tolist(), single)
    return path
