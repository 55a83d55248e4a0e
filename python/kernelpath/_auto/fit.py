"""From a raw table to a `TableFit`."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from .._blas import one_blas_thread
from .._data import Data
from .._data.folds import Splitting, copies_among
from .._fit.arguments import Arguments
from .._fit.scores import checked_loss
from .._select.problem import Fold
from .._sketches.blocks import sample
from .._storage.resampling import describe
from .._tables.columns import Column, comparable, read_columns
from .._tables.encoder import Encoded, encoded, parts_of
from .._tables.forms import UNUSED, interpreted
from .._tables.identifiers import identifiers
from .._tables.main_time import drop_stray_times
from .._tables.refit import carried_over
from .._typing import Floats
from .._validation import check_seed
from .amounts import on_log_scale, positive_amounts
from .course import Course
from .fitted import Encoder, TableFit
from .importances import MOST_SHUFFLED
from .route import Route
from .strays import without_strays
from .training import Trainer

# With more folds than this, labels are encoded on the usual five.
_MOST_ENCODING_FOLDS = 20
# Classes get the logistic loss on up to this many targets of +-1, where its walk holds 1 GB.
_MOST_LOGISTIC = 400_000
# More columns are mostly pixels or embeddings, whose classes hardly overlap. The squared loss is
# better there.
_WIDEST_LOGISTIC = 200


def fit_table(
    data: Data, given: dict[str, Any], defaults: dict[str, Any], earlier: TableFit | None
) -> TableFit:
    """X and X_val are raw tables. `given` are Auto's arguments, and `defaults` a member's.

    The features and the kernels of an `earlier` fit are kept, if they suit these rows.
    """
    if data.targets.coding is None:
        data = replace(data, targets=without_strays(data.targets))
    targets, trainer = data.targets, _trainer(data, given, defaults)
    splitting = Splitting(given["cv"], given["groups"], data.X, targets, trainer.seed)
    with one_blas_thread():  # whose idle threads would spin on the cores that the race needs
        columns, forms = interpreted(read_columns(data.X, "X"), given["categorical_features"])
        splitting = _without_identifiers(columns, forms, splitting, trainer.route)
        Y, logged = targets.Y, trainer.logged(targets)
        Y = Y if logged is None else on_log_scale(targets, logged)[: len(Y)]
        drop_stray_times(columns, targets.weights)
        parts = parts_of(columns, Y, targets.weights)
        may_forecast = data.X_val is None and splitting.is_random
        kept = earlier and _suits(earlier, data) and carried_over(earlier.encoder.parts, parts)
        encoding = encoded(kept or parts, columns, Y, targets.weights, lambda: _folds(splitting))
        encoder = Encoder(forms, encoding.parts, encoding.columns)
        course = _course(data, encoder, encoding, splitting, trainer)
    if data.X_val is None:
        trainer = replace(trainer, shared=trainer.shared | {"cv": _as_argument(splitting)})
    warm = earlier if kept else None
    panel = trainer.refitted(course, warm.panel) if warm else trainer.panel(course)

    forecast, periods = None, course.periods
    if may_forecast and periods is not None and periods.can_forecast:
        blocks = replace(splitting, cv=periods.blocks())
        forward = replace(splitting, cv=periods.forward(trainer.seed))
        ahead = Course.of_folds(
            encoding.under(lambda: blocks.folds + splitting.folds),
            forward,
            encoding.under(lambda: forward.folds).X,
            may_trend=trainer.may_trend(targets),
        )
        if warm:  # whose parts have no starts for a race
            forecast = trainer.refitted(ahead, warm.forecast or warm.panel)
        else:
            forecast = trainer.forecast(ahead, blocks, panel)

    leader, attempts = panel.members[0], trainer.attempts
    size = leader.arguments["n_components"] or leader.fit.model.n_components
    work = sum(own.products for own in attempts), attempts
    coding = targets.coding and replace(targets.coding, logistic=True)
    rows = _sample(encoding.X, targets.weights, trainer.seed)
    fit = TableFit(data.schema, encoder, panel, forecast, rows, None, size, *work, coding)
    if leader.fit.model.sketch is not None:  # a sketch keeps no rows, so this cannot wait
        fit = replace(fit, sample=rows[:0].copy(), shuffled=fit.importances())
    return fit


def _trainer(data: Data, given: dict[str, Any], defaults: dict[str, Any]) -> Trainer:
    targets, seed = data.targets, check_seed(given["random_state"])
    shared = defaults | {name: given[name] for name in ("loss", "class_weight") if name in given}
    shared |= {"method": "ridge", "random_state": seed, "verbose": given["verbose"]}
    loss = checked_loss(Arguments(shared, shared), data)
    route = Route.checked(given["n_neighbors"], given["n_components"], targets.weights, loss.name)
    suits_logistic = targets.Y.size <= _MOST_LOGISTIC and data.schema.width <= _WIDEST_LOGISTIC
    if targets.coding and route.is_cheap and suits_logistic:
        shared["loss"] = "logistic"
    return Trainer(route, loss, shared, seed, [])


def _without_identifiers(
    columns: list[Column], forms: list[Any], splitting: Splitting, route: Route
) -> Splitting:
    """It changes the two lists. The splitting then knows the copies among what is left."""
    targets = splitting.targets
    for j in identifiers(columns, targets.Y, targets.weights, lambda: _keeps_order(splitting)):
        columns[j] = Column(columns[j].name, "number", np.full(len(targets.y), np.nan))
        forms[j] = dict(UNUSED)
    has_neighbours = route.n_neighbors is not None
    copies = copies_among(comparable(columns), targets, has_neighbours=has_neighbours)
    return replace(splitting, originals=copies)


def _suits(earlier: TableFit, data: Data) -> bool:
    """Whether the columns are the same, and its targets on a log scale may stay there."""
    old, new = (np.asarray(own.feature_names).tolist() for own in (earlier.schema, data.schema))
    terms = (term for panel in earlier.panels for term in panel.blend.terms)
    logged = {j for term in terms if term.link.logged is not None for j in term.link.logged}
    positive = positive_amounts(data.targets)
    is_same = old == new and earlier.schema.width == data.schema.width
    return is_same and logged <= set(() if positive is None else positive)


def _course(
    data: Data, encoder: Encoder, encoding: Encoded, splitting: Splitting, trainer: Trainer
) -> Course:
    if data.X_val is not None:
        columns = encoder.read(data.schema, data.X_val, "X_val")
        return Course.of_validation(encoding, splitting, columns)
    may_trend = trainer.may_trend(data.targets)
    return Course.of_folds(encoding, splitting, encoding.X, may_trend=may_trend)


def _sample(X: Floats, weights: Floats, seed: int) -> Floats:
    rng = np.random.default_rng(seed)
    return np.asarray(X[rng.permutation(sample(weights, MOST_SHUFFLED, rng)[0])[:MOST_SHUFFLED]])


def _as_argument(splitting: Splitting) -> Any:
    """A `cv` that gives the same folds, and that can be saved."""
    if isinstance(splitting.cv, Real | None) or splitting.leaves_one_out or describe(splitting.cv):
        return splitting.cv
    rows = np.arange(len(splitting.targets.y))
    return [(np.repeat(rows, fold.training_counts), fold.held_out) for fold in splitting.folds]


def _keeps_order(splitting: Splitting) -> bool:
    """Whether each fold trains only on rows before those that it holds out."""
    return not splitting.leaves_one_out and all(
        np.flatnonzero(fold.weights).max() < fold.held_out.min() for fold in splitting.folds
    )


def _folds(splitting: Splitting) -> list[Fold]:
    """For label means: the user's, and shuffled ones for the rows that those never hold out."""
    own = [] if splitting.leaves_one_out else splitting.folds
    own = own if len(own) <= _MOST_ENCODING_FOLDS else []
    return own + replace(splitting, cv=5, groups=None if own else splitting.groups).folds
