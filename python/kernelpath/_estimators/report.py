"""An outcome in the user's units: `path_` and the fitted choices."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._paths.outcome import Outcome
from .._paths.problem import Problem
from .._paths.scores import Score
from .._rules.rule import Rule
from .scoring import HuberError


def _per_target(values: list[Any], single: bool) -> Any:
    if single:
        return values[0]
    return np.array(values, dtype=object if None in values else None)


def fitted_choices(outcome: Outcome, single: bool) -> dict[str, Any]:
    """Scalars if `single`, and otherwise arrays with an entry for each target."""
    chosen = outcome.table[outcome.best]
    pairs = list(zip(chosen.method, chosen.value.tolist(), strict=True))
    choices = {
        "method_": [method.name for method, _ in pairs],
        "n_iter_": [None if method.is_ridge else int(value) for method, value in pairs],
        "alpha_": [value if method.is_ridge else None for method, value in pairs],
        "effective_time_": chosen.time.tolist(),
    }
    return {name: _per_target(values, single) for name, values in choices.items()}


def path_record(
    outcome: Outcome, problem: Problem, score: Score, rule: Rule | None, single: bool
) -> Bunch:
    """See docs/api.md for the fields."""
    table = outcome.table
    ridge = np.array([method.is_ridge for method in table.method])
    path = Bunch(
        method=np.array([method.name for method in table.method]),
        iteration=np.where(ridge, np.nan, table.value),
        alpha=np.where(ridge, table.value, np.nan),
        effective_time=table.time,
        best_index=_per_target(outcome.best.tolist(), single),
        stop_reason=_per_target(outcome.reasons, single),
        **dict.fromkeys(("validation_error", "validation_std", "fold_errors")),
        **dict.fromkeys(("criterion", "degrees_of_freedom", "noise_std")),
    )

    def shown(values: Any, units: Any) -> Any:
        # The square of a huge y overflows, and zero must stay zero.
        values = values * np.where(values == 0, 1, units)
        return values.mean(axis=-1) if single else values

    with np.errstate(over="ignore", under="ignore"):
        path.training_error = shown(table.training_error, problem.scale**2)
        path.solver_error = shown(table.solver_error, problem.scale)
        if problem.folds:
            units, errors = score.units(problem), table.fold_errors
            if isinstance(score, HuberError):
                errors = errors + [score.excess(problem, problem.fits[f]) for f in problem.folds]
            path.fold_errors = shown(errors, units)
            path.validation_error = shown(errors.mean(axis=1), units)
            path.validation_std = shown(errors.std(axis=1), units)
        if rule is not None and outcome.criterion is not None and not rule.validates:
            squared = rule.compares and not score.joint
            path.criterion = shown(outcome.criterion, problem.scale**2 if squared else 1)
            path.degrees_of_freedom = table.degrees_of_freedom
        if outcome.noise is not None:
            path.noise_std = _per_target((outcome.noise * problem.scale).tolist(), single)
    return path
