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

from .._methods import Method
from .._select.problem import Fold, Problem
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


def are_even(weights: Floats, first: Indices | None) -> bool:
    """A row's copies add to its weight. `first` names the original of each row."""
    shares = weights / weights.sum()
    shares = shares if first is None else np.bincount(first, shares)
    return bool(_EVEN * np.count_nonzero(shares) * (shares @ shares) <= 1)


def found_no_minimum(result: Result, problem: Problem) -> bool:
    """Whether GCV fell to the end of the path, which is how lone rows show, and work is left."""
    path = result.choice.path
    return "precision" in result.reasons and path.samples > 1 and problem.budget.left >= 2


def solve_on_folds(
    solve: Callable[[Problem, Rule], Result], problem: Problem, rule: Rule, folds: list[Fold]
) -> Result:
    """`folds` stand in for GCV. They are none if the problem has validation rows of its own."""
    split = replace(problem, folds=folds + problem.folds)
    if rule.compares:
        result = solve(split, Validation(rule.methods))
        return replace(result, held_out=[]) if folds else result
    choice = solve(split, Validation([Method("ridge")])).choice
    path, scores = choice.path, np.arange(len(choice.reasons))
    # RSS / (n - df) is the geometric mean of the training error and the held-out one.
    squares = np.sqrt(path.pooled(path.training_error) * path.pooled(path.squared_error))
    noise = np.sqrt(squares[choice.best[scores], scores]) * path.scale
    return solve(problem, replace(rule, noise_std=noise))
