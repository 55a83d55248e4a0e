"""Beginning a stream, and learning a chunk. The stream that was given stays as it was."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .._data.copies import originals
from .._data.schema import Schema
from .._fit.arguments import Arguments
from .._kernels import Kernel
from .._models.expansions import Expansion, Features, has_many_gammas
from .._sketches.blocks import block_height, float_rows
from .._sketches.choice import Sketch
from .._sketches.features import FeatureMap
from .._tune.pool import Task
from .._tune.spread import starting_kernels
from .._typing import Floats, Indices, Points, Rows
from .._validation import check_choice, check_seed, is_default
from .classes import Classes
from .growth import Room
from .opening import MOST_ROWS, Opening
from .order import are_sorted
from .race import longest_sweep, stream_settings
from .stream import Stream

# A stream is exact until it has this many rows for each centre, and then chooses among them.
_ROWS_PER_CENTRE = 4


def begun(
    arguments: Arguments,
    schema: Schema,
    X: Rows,
    targets: Floats,
    weights: Floats,
    classes: Classes | None,
    *,
    whole: bool,
) -> Stream:
    """The stream of no rows, whose kernel suits this first chunk, which may be the `whole`."""
    given, Y = arguments.given, targets.reshape(len(weights), -1)
    seed = check_seed(given["random_state"])  # read only here: a generator moves on
    loss = (
        "squared" if not classes else "logistic" if classes.coding.logistic else "squared_classes"
    )
    settings = stream_settings(arguments, loss, Y.shape[1])
    if isinstance(given["gamma"], str):
        check_choice(given["gamma"], "gamma", ("spread", "scale"))
    if (kernel := Kernel.named(given["kernel"])).is_precomputed:
        raise ValueError(
            'kernel="precomputed" cannot follow a stream: pass a callable, or give the matrix '
            "to stochastic_approximation"
        )
    kept = {
        name: value if callable(value) else copy.deepcopy(value)
        for name, value in arguments.values.items()
        if name not in ("random_state", "shuffle")  # which are for `fit` alone
    }
    model = Expansion(kernel, False, None, np.empty((0, *targets.shape[1:])), None)
    blank = Stream(schema, model, kept, settings, {}, Y[:0], None, classes=classes)
    stream = _restarted(blank, arguments, X, Y, weights, seed, whole=whole)
    arguments.warn_of_idle(stream.model.kernel)

    is_final = whole and arguments.wants_sketch  # such a model keeps no rows
    if is_final or not (is_default(given["gamma"], "spread") and kernel.has_width):
        return stream
    none = X[:0].copy() if X.dtype.kind == "f" else float_rows(X, slice(0))
    count = int(np.count_nonzero(weights))
    return replace(stream, opening=Opening(none, Y[:0], weights[:0], seed, count))


def learned(stream: Stream, X: Rows, Y: Floats, weights: Floats, rows: Indices) -> Stream:
    """After these rows of the chunk, in this order."""
    if (earlier := stream.opening) is not None and len(rows):
        some = rows[:MOST_ROWS]
        opening = earlier.extended(X[some], Y[some], weights[some])
        if len(earlier.Y) and opening.is_due:
            arguments, first = Arguments(stream.arguments, {}), np.arange(len(earlier.Y))
            stream = _restarted(
                stream, arguments, opening.X, opening.Y, opening.weights, opening.seed
            )
            stream = _swept(stream, earlier.X, earlier.Y, earlier.weights, first)
            opening = replace(opening, measured=len(opening.Y))
        stream = replace(stream, opening=None if opening.is_settled else opening)
    return _swept(stream, X, Y, weights, rows) if len(rows) else stream


def _restarted(
    stream: Stream,
    arguments: Arguments,
    X: Rows,
    Y: Floats,
    weights: Floats,
    seed: int,
    *,
    whole: bool = False,
) -> Stream:
    """With a kernel that is measured on these rows, and nothing learned."""

    def task() -> Task:
        is_centred, copies = stream.settings["intercept"], originals(X, Y, weights)
        return Task(Y, weights, stream.classes is not None, None, is_centred, originals=copies)

    given = arguments.given
    is_open = not whole and is_default(given["gamma"], "spread")
    drifts = is_open and are_sorted(X, Y, np.flatnonzero(weights))
    (kernel,) = starting_kernels(
        [given["kernel"]], given, X, weights, task, seed, is_stream=True, drifts=drifts
    )
    sketch, core = arguments.sketch(kernel, stream.schema), _core.Stream(**stream.settings)
    none = X[:0] if sketch is None else float_rows(X, slice(0), kernel)
    has_many = has_many_gammas(kernel, given["gamma"])
    model = Expansion(kernel, has_many, none, stream.model.coefficients[:0], None)
    updates = np.empty((0, core.columns))
    stream = replace(
        stream, model=model, sums=core.state(), updates=updates, plan=None, room=Room()
    )
    if sketch is None:
        return stream
    if sketch.name == "fourier" or sketch.centres is not None:
        return _projected(stream, sketch.feature_map(kernel, X, weights, seed))
    plan = {"rows": _ROWS_PER_CENTRE * sketch.size, "size": sketch.size, "seed": seed}
    return replace(stream, plan=plan)


def _projected(stream: Stream, features: FeatureMap) -> Stream:
    """With every candidate on the features, and without the rows."""
    parts: dict[str, Any] = vars(stream.model) | {"X": features.centres, "sketch": features.plain()}
    updates = features.project(stream.model.X, stream.updates)
    return replace(stream, model=Features(**parts), updates=updates, plan=None, room=Room())


def _with_centres(stream: Stream, plan: dict[str, int]) -> Stream:
    model, sketch = stream.model, Sketch("nystroem", plan["size"], None)
    features = sketch.feature_map(model.kernel, model.X, np.ones(plan["rows"]), plan["seed"])
    stream = _projected(stream, features)
    if features.size == plan["size"]:
        return stream
    # These explain all the rows so far, and later ones may need more. So the stream goes on
    # exactly, with the centres in place of its rows.
    updates = features.coefficients(stream.updates)
    return replace(stream, model=replace(model, X=features.centres), updates=updates, plan=plan)


def _swept(stream: Stream, X: Rows, Y: Floats, weights: Floats, rows: Indices) -> Stream:
    """Predict, score and learn each row in turn."""
    kernel, core = stream.model.kernel, stream.resumed()
    while len(rows) and stream.model.sketch is None:
        plan, most = stream.plan, longest_sweep(stream.settings["keeps"]) or len(rows)
        if plan is not None:
            most = min(most, plan["rows"] - len(stream.updates))
        some, rows = rows[:most], rows[most:]
        points = X[some] if plan is None else float_rows(X, some, kernel)
        stream = _swept_exactly(stream, core, points, Y[some], weights[some])
        if plan is not None and len(stream.updates) == plan["rows"]:
            stream = _with_centres(stream, plan)

    model, updates = stream.model, stream.updates
    if isinstance(model, Features):
        features, updates = model.feature_map, updates.copy("F")
        for first in range(0, len(rows), height := block_height(X, features.size)):
            some = rows[first : first + height]
            block = features.transform(float_rows(X, some, kernel))
            core.sweep_features(block, updates, Y[some], weights[some])
        C = features.coefficients(core.coefficients(updates))
    else:
        C = core.coefficients(updates)
    intercept: Any = core.intercepts()
    if model.coefficients.ndim == 1:
        C, intercept = C[:, 0], float(intercept[0])
    model = replace(model, coefficients=C, intercept=intercept)
    return replace(stream, model=model, sums=core.state(), updates=updates)


def _swept_exactly(
    stream: Stream, core: _core.Stream, X: Points, Y: Floats, weights: Floats
) -> Stream:
    kernel, points = stream.model.kernel, stream.room.append_points(stream.model.X, X)
    # Forgetting rewrites the earlier rows, so it gets a copy.
    room = Room() if longest_sweep(stream.settings["keeps"]) else stream.room
    updates = room.reserve("updates", stream.updates, len(weights), "F")
    diagonal = kernel.operator(points[-len(weights) :]).diagonal()
    core.sweep(kernel.operator(points), updates, Y, weights, diagonal)
    return replace(
        stream, model=replace(stream.model, X=points), updates=updates[: points.shape[0]]
    )
