"""An entrant's fit to all the rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data import Data
from .._data.schema import Schema
from .._fit.arguments import Arguments
from .._fit.fit import fit_model
from .._fit.fitted import Fit
from .._fit.spec import checked_spec
from .._models.blend import Link, Term
from .._select.accuracy import SMALL_ROWS
from .._select.problem import Lessons
from .._typing import Floats, Indices
from .._validation import check_points
from .amounts import cap_of, mean_curve
from .course import Course, Scaled
from .entrants import Entrant
from .fitted import member_name
from .route import Route

# It lets a small fit stop as a large one does: at a small share of its own statistical error.
_LOOSE_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Tried:
    entrant: Entrant
    arguments: dict[str, Any]  # of the batch estimator whose fit it is
    fit: Fit
    term: Term
    predictions: Floats  # of the fit's held-out rows, on the targets' own scale


def members(
    course: Course, entrants: list[Entrant], route: Route, shared: dict[str, Any], done: list[Tried]
) -> list[Tried]:
    """`done`, and then the entrants' fits. `shared` are the arguments that all of them have."""
    shared = shared | {"n_neighbors": route.n_neighbors, "n_components": route.n_components}
    is_small = len(course.targets.y) <= SMALL_ROWS
    if route.is_exact and is_small and shared["loss"] == "squared":
        shared["tol"] = _LOOSE_TOLERANCE
    for entrant in entrants:
        rivals = [own.fit.start for own in done if is_alike(own.entrant, entrant)]
        lessons = Lessons(start=next(iter(rivals), None), amounts=course.targets.columns)
        if not is_small:
            lessons = replace(lessons, alpha=entrant.alpha)
        # One that may interpolate is believed at its own rows, so it must be exact there.
        own = shared if entrant.likelihood is None else shared | {"tol": None}
        done = [*done, _tried(course, entrant, route, own, lessons)]
    return done


def is_alike(one: Entrant, other: Entrant) -> bool:
    """Whether their fits' errors are on one scale."""
    return (one.logged is None) == (other.logged is None)


def _tried(
    course: Course, entrant: Entrant, route: Route, shared: dict[str, Any], lessons: Lessons
) -> Tried:
    """It has the table's own folds, since it sees neither the groups nor the raw rows."""
    scaled, coding = course.scaled(entrant.logged), course.targets.coding
    # The noise may follow a feature that the mean does not.
    metric, gamma = (entrant.metric, 1.0) if coding else entrant.metric.carrying()
    points, new = (
        None if X is None else check_points(metric(X.take(entrant.features, axis=1)))
        for X in (course.encoding.X, course.X_val)
    )
    data = Data(Schema.of(points, member_name(coding)), points, scaled.targets, new)
    data = replace(data, optimism=entrant.optimism, likelihood=entrant.likelihood)
    data = replace(data, folds=course.folds)
    arguments = shared | {"kernel": entrant.kernel, "gamma": gamma}
    spec = checked_spec(Arguments(arguments | {"groups": None}, shared), data)
    spec = replace(spec, neighbourhood=route.freed(spec.neighbourhood))
    if new is None or course.folds:
        spec = replace(spec, splitting=course.splitting)
    fit = fit_model(data, spec, lessons)
    if fit.start is not None:
        arguments |= {"n_neighbors": fit.model.n_neighbors}
    if entrant.likelihood is not None and spec.heeds_likelihood:  # folds alone might pick another
        arguments |= {"alpha": fit.report.alpha, "n_iter": None}
    assert fit.held_out is not None
    rows, weights, _, values, _ = fit.held_out
    link = Link(scaled.slopes)
    if entrant.logged is not None:
        curves = _curves(course, scaled, entrant.logged, rows, weights, values)
        link = Link(scaled.slopes, entrant.logged, curves)
    term = Term(entrant.features, metric, fit.model, link)
    return Tried(entrant, arguments, fit, term, link(values, scaled.trend[rows]))


def _curves(
    course: Course, scaled: Scaled, logged: Indices, rows: Indices, weights: Floats, values: Floats
) -> Floats:
    curves, targets = [], scaled.targets
    for j in logged:
        logs, predicted = (
            own[:, j] + scaled.trend[rows, j] for own in (targets.columns[rows], values)
        )
        curve = mean_curve(course.targets.columns[rows, j], logs, predicted, weights)
        curves.append([*curve, cap_of(targets.Y[targets.weights > 0, j])])
    return np.array(curves).T
