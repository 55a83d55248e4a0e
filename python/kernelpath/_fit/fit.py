"""From checked data and arguments to a `Fit`."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._data import Data
from .._data.folds import leave_one_out
from .._kernels import Kernel
from .._methods import Method
from .._select.problem import Budget, Fold, Lessons
from .._tune.kernel import Finalist, best_fit, with_given_widths, with_learned_widths
from .._tune.pool import Task
from .._tune.spread import starting_kernels
from .fitted import Fit
from .fitter import Fitter
from .intercept import lacks_constant, origin_of
from .keeping import kept
from .progress import watched_budget
from .spec import Spec


def fit_model(data: Data, spec: Spec, lessons: Lessons | None = None) -> Fit:
    """It changes no argument, and leaves the fit's `notes` to its caller.

    `lessons` are those of a fit to the same targets, beside which a far worse one may stop early.
    """
    X, weights, task = data.X, data.targets.weights, partial(_task, spec)
    kernels = starting_kernels(spec.kernels, spec.formula, X, weights, task, spec.seed)
    if spec.fit_intercept is True and lacks_constant(kernels[0], X):
        spec = replace(spec, fit_intercept="free")
    if spec.has_closed_form:
        spec = replace(spec, rule=replace(spec.rule, methods=[Method("ridge")]))
    origin = None if spec.sketch else origin_of(kernels[0], X, weights, spec.fit_intercept)

    with watched_budget(spec.max_products, spec.verbose) as budget:
        fitter = Fitter(data, spec, _folds(data, spec), origin, budget)
        finalists, lessons = _finalists(kernels, data, spec, budget), lessons or Lessons()
        best = best_fit(finalists, fitter, budget, lessons, searches_gamma=spec.searches_gamma)
    return kept(fitter, *best)


def _task(spec: Spec) -> Task:
    return spec.splitting.task(spec.loss, bool(spec.fit_intercept))


def _folds(data: Data, spec: Spec) -> list[Fold]:
    """The last trains on every row."""
    weights, shares = data.targets.weights, data.targets.validation_weights
    if data.folds is not None:
        return [*data.folds, Fold(weights)]
    if data.X_val is not None:
        shares = np.ones(data.X_val.shape[0]) if shares is None else shares
        return [Fold(weights, len(weights) + np.flatnonzero(shares), shares=shares[shares > 0])]
    if spec.has_closed_form:
        return [leave_one_out(weights, spec.splitting.originals()), Fold(weights)]
    if spec.neighbourhood and spec.splitting.leaves_one_out:  # as random folds do with neighbours
        return [*replace(spec.splitting, cv=5, groups=None).folds, Fold(weights)]
    return [*(spec.splitting.folds if spec.validates else ()), Fold(weights)]


def _finalists(kernels: list[Kernel], data: Data, spec: Spec, budget: Budget) -> list[Finalist]:
    """The kernels that are worth a fit to all the rows."""
    if spec.learns_gamma:
        found = with_learned_widths(kernels, data.X, _task(spec), spec.seed, budget)
    elif spec.races:
        are_scaled = spec.searches_gamma
        found = with_given_widths(kernels, data.X, _task(spec), spec.seed, are_scaled=are_scaled)
    else:
        found = [Finalist(kernels[0], data.optimism, data.likelihood)]
    if data.X_val is not None and data.folds is None:  # which the widths have not seen
        found = [Finalist(own.kernel) for own in found]
    return found if spec.rule.compares else found[:1]
