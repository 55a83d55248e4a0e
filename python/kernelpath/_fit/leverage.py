"""The rules that rest on GCV, where the rows differ in leverage.

GCV is the leave-one-out error, sum_i p_i (r_i / (1 - H_ii))^2, with each leverage H_ii replaced by
their mean. But a heavy row has more leverage than the others, and so has a row that lies alone,
as the wrong labels of classes often do. Those rows are fitted first, their error drops out of the
criterion, and it falls all the way to interpolation. No spectrum gives the rows' own leverages,
and probes would need more columns than folds do. So there the error is measured on folds.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._data.folds import Splitting
from .._methods import Method
from .._select.problem import Problem
from .._select.result import Result
from .._select.rules.gcv import GeneralisedCrossValidation
from .._select.rules.rule import Rule
from .._select.rules.threshold import ThresholdRule
from .._select.rules.validation import Validation
from .._typing import Floats, Indices

# Weights are even if the effective rows are this share of all. The leverages' weighted mean is then
# within about a tenth of their plain one.
_EVEN = 0.9


def rests_on_gcv(rule: Rule) -> bool:
    estimates_noise = isinstance(rule, ThresholdRule) and rule.noise_std is None
    return estimates_noise or isinstance(rule, GeneralisedCrossValidation)


def solve_by_gcv(
    solve: Callable[[Problem, Rule], Result], problem: Problem, rule: Rule, splitting: Splitting
) -> tuple[Problem, Result]:
    """With the problem that was solved, which has folds where the rows do not suit GCV."""
    first = splitting.originals() if problem.copies else None
    if not problem.score.joint and _are_even(problem.folds[-1].row_weights, first):
        result = solve(problem, rule)
        # GCV falls to the end of the path where some rows lie alone.
        has_fallen = "precision" in result.reasons and result.choice.path.samples > 1
        if not has_fallen or problem.budget.left < 2:
            return problem, result

    folds = [] if problem.judged else replace(splitting, cv=None, groups=None).folds
    split = replace(problem, folds=folds + problem.folds)
    if rule.compares:
        result = solve(split, Validation(rule.methods))
        return split, replace(result, held_out=[]) if folds else result
    choice = solve(split, Validation([Method("ridge")])).choice
    path, scores = choice.path, np.arange(len(choice.reasons))
    # RSS / (n - df) is the geometric mean of the training error and the held-out one.
    squares = np.sqrt(path.pooled(path.training_error) * path.pooled(path.squared_error))
    noise = np.sqrt(squares[choice.best[scores], scores]) * path.scale
    return problem, solve(problem, replace(rule, noise_std=noise))


def _are_even(weights: Floats, first: Indices | None) -> bool:
    """A row's copies add to its weight. `first` names the original of each row."""
    shares = weights / weights.sum()
    shares = shares if first is None else np.bincount(first, shares)
    return bool(_EVEN * np.count_nonzero(shares) * (shares @ shares) <= 1)
