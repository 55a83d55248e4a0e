"""How far a walk with another loss must go, from a least-squares search on the same folds.

A walk pays a product for each iteration, so it cannot look far past a plateau. Ridge on the loss's
first residuals can, and it meets the same directions of K at the same effective times.
"""

from dataclasses import replace

import numpy as np

from .._losses import SquaredLoss
from .._methods import Method
from .._select.loop import select
from .._select.problem import Problem
from .._select.rules.validation import Validation
from .._select.scores import MeanSquaredError
from .lanczos import FIRST_SEARCH_PRODUCTS, LanczosSolver
from .sketch import SketchSolver

# A walk is too slow to fit DIRECTIONS in vain. It goes at least as far as least squares needs, on
# the same residuals, to come within this margin of its best error plus this share of its first.
SCOUT_MARGIN, SCOUT_SHARE = 0.1, 0.03
# A plateau hides few directions, so a short and rough run on a few targets finds its end.
SCOUT_PRODUCTS, SCOUT_TOLERANCE, SCOUT_TARGETS = 80, 0.1, 3


def least_time(problem: Problem) -> float:
    constant = np.broadcast_to(problem.intercepts[-1], problem.Y.shape)
    residuals = problem.loss.native(problem.scale).residual(problem.Y, constant)
    if problem.score.joint and problem.k > SCOUT_TARGETS:  # a few mixtures show as much
        mixing = np.random.default_rng(problem.seed).standard_normal((problem.k, SCOUT_TARGETS))
        residuals = residuals @ mixing
    scout = replace(problem, targets=residuals, loss=SquaredLoss(), score=MeanSquaredError())
    rule = Validation([Method("ridge")])
    with problem.budget.at_most(min(problem.budget.left // 4, SCOUT_PRODUCTS)):
        if problem.budget.left < FIRST_SEARCH_PRODUCTS:
            return 0
        kind = SketchSolver if problem.K.is_sketched else LanczosSolver
        path = select(kind(scout, rule, SCOUT_TOLERANCE), rule).choice.path
    errors = path.validation_error
    if problem.score.joint:
        errors = (errors * scout.scale**2).mean(axis=1, keepdims=True)
    enough = (1 + SCOUT_MARGIN) * errors.min(axis=0) + SCOUT_SHARE * errors[0]
    return float(path.time[(errors <= enough).argmax(axis=0)].max() / problem.loss.curvature)
