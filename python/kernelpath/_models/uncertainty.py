"""A regression's doubt, from its model and its evidence."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._select.problem import power_of_two_scale
from .._sketches.blocks import float_rows
from .._typing import Floats, Indices, Points, Rows
from .._uncertainty.doubt import Doubt, ExactDoubt
from .._uncertainty.evidence import NEVER_HELD_OUT, Evidence
from .._uncertainty.local import LocalDoubt
from .._uncertainty.posterior import MOST_NOISE, Seen
from .._uncertainty.sketched import SketchDoubt, Summary
from .expansions import Expansion, Features, measured_from
from .neighbours import Neighbours
from .queries import AnyDoubt
from .stages import Recipe


def kernel_points(model: Expansion, X: Rows) -> Points:
    return measured_from(model.origin, float_rows(X, kernel=model.kernel))


def doubt_of(model: Expansion, evidence: Evidence, recipe: Any, times: Any) -> AnyDoubt:
    """`times` are the targets' effective times. Only an exact model has, and needs, a `Recipe`."""
    if isinstance(model, Neighbours):
        folds = np.full(len(model.X), NEVER_HELD_OUT)
        seen = Seen(model.kernel, model.X, model.local.weights, folds, evidence.is_free)
        alphas = np.ravel(model.alphas)
        return LocalDoubt(seen, evidence.witness_X, evidence, alphas, model.variances)
    if isinstance(model, Features) and evidence.summary is not None:
        summary = Summary(**evidence.summary)
        return SketchDoubt(summary, model.feature_map, model.kernel, evidence.is_free)
    X = kernel_points(model, model.X if evidence.X is None else evidence.X)
    weights = recipe.weights if evidence.weights is None else evidence.weights
    weights, rows = weights / evidence.mean_weight, np.flatnonzero(weights)
    own = X if len(rows) == len(weights) else X[rows]
    seen = Seen(model.kernel, own, weights[rows], evidence.folds[rows], evidence.is_free)
    if evidence.trained is not None:
        seen = replace(seen, trained=np.unpackbits(evidence.trained, axis=1)[:, rows].astype(bool))
    with np.errstate(divide="ignore"):
        alphas = weights.sum() / np.atleast_1d(times)
    if model.has_log_link:  # the loss's curvature is the mean, and weighs as much
        alphas /= np.average(recipe.targets, 0, recipe.weights)
    if evidence.witness_X is not None:
        witnesses = kernel_points(model, evidence.witness_X)
    else:
        witnesses = X[evidence.witness_rows]
    unwitnessed = partial(_likeliest_scales, model, recipe, rows)
    return ExactDoubt(seen, witnesses, evidence, alphas, unwitnessed)


def _likeliest_scales(model: Expansion, recipe: Recipe, rows: Indices, doubt: Doubt) -> Floats:
    """sqrt(y' (K + noise)^-1 y / n), where the coefficients are that inverse times y.

    A model that has fitted nothing has none, and the bound from the trace of K is then exact.
    """
    seen, Y = doubt.seen, recipe.targets[rows]
    centred = Y - (seen.weights / seen.weights.sum() @ Y if seen.is_free else model.intercept)
    units, coefficients = power_of_two_scale(centred), model.columns[rows]
    squares = np.einsum("ij,ij->j", centred / units, coefficients / units)
    largest = seen.weights @ seen.diagonal + np.minimum(doubt.alphas, MOST_NOISE * seen.size)
    least = seen.weights @ np.square(centred / units) / np.maximum(largest, 1e-300)
    return np.asarray(units * np.sqrt(np.maximum(squares, least) / seen.weights.sum()))
