"""From a raw table to a `TableFit`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch

from .._data import Data
from .._data.folds import MOST_FOLDS, Splitting, copies_among
from .._data.schema import Schema
from .._fit.arguments import Arguments
from .._fit.fit import fit_model
from .._fit.progress import watched_budget
from .._fit.spec import checked_spec
from .._kernels import Kernel
from .._models.blend import Blend
from .._models.calibration import calibration_curves
from .._models.intervals import held_out_residuals
from .._select.accuracy import SMALL_ROWS
from .._select.problem import Fold
from .._sketches.reduction import MOST_HELD_OUT
from .._storage.resampling import describe
from .._tables.columns import Column, comparable, read_columns
from .._tables.encoder import Encoded, encoded
from .._tables.forms import UNUSED, interpreted
from .._tables.identifiers import identifiers
from .._tune.descent import Candidate
from .._tune.metric import STARTS, Metric, standardising
from .._tune.pool import Pool, on_grid
from .._tune.race import KERNELS, race
from .._typing import Floats
from .._validation import check_choice, check_integer, check_points, check_seed
from .._warnings import warn
from .fitted import Encoder, Member, TableFit, member_name
from .importances import MOST_SHUFFLED
from .shares import shares_of

# Past this many rows an exact fit takes minutes on two cores, and its time grows as n^2.
_MOST_EXACT_ROWS, _SKETCH_SIZE = 50_000, 3000

# It lets a small fit stop as a large one does: at a small share of its own statistical error.
_LOOSE_TOLERANCE = 1e-2

# With more folds than this, labels are encoded on the usual five.
_MOST_ENCODING_FOLDS = 20

_REMEDY = (
    "The model may be less accurate than the data allow. An Auto estimator has no setting for "
    "this, but KernelRegressor and KernelClassifier do."
)


def fit_table(data: Data, given: dict[str, Any], defaults: dict[str, Any]) -> TableFit:
    """X and X_val are raw tables. `given` are Auto's arguments, and `defaults` a member's."""
    targets, seed = data.targets, check_seed(given["random_state"])
    size = sketch_size(given["n_components"], targets.weights)
    # A generator can be read only once.
    cv = list(islice(cv, MOST_FOLDS + 1)) if isinstance(cv := given["cv"], Iterator) else cv
    splitting = Splitting(cv, given["groups"], data.X, targets, seed)
    encoder, encoding, splitting = _encoded(data, splitting, given["categorical_features"])
    validation = None if data.X_val is None else encoder.features(data.schema, data.X_val, "X_val")

    pool = Pool(on_grid(encoding.X), splitting.task(), seed)
    sample, lines = pool.X[:MOST_SHUFFLED].copy(), _finalists(pool, encoding, given["verbose"])
    shared: dict[str, Any] = {"method": "ridge", "n_components": size, "random_state": seed}
    shared |= {
        "cv": _as_argument(splitting) if validation is None else 5,
        "verbose": given["verbose"],
    }
    if size is None and len(targets.y) <= SMALL_ROWS:
        shared["tol"] = _LOOSE_TOLERANCE
    # A second sketch would double a long fit, for about 1% of the error.
    tried = [
        _member(line, encoding.X, validation, splitting, defaults | shared)
        for line in (lines if size is None else lines[:1])
    ]
    return _blended(data, encoder, tried, sample, seed)


def sketch_size(n_components: Any, weights: Floats) -> int | None:
    if isinstance(n_components, str):
        check_choice(n_components, "n_components", ("auto",))
        return _SKETCH_SIZE if np.count_nonzero(weights) > _MOST_EXACT_ROWS else None
    if n_components is None:
        return None
    return check_integer(n_components, "n_components", at_least=1)


def _encoded(data: Data, splitting: Splitting, listed: Any) -> tuple[Encoder, Encoded, Splitting]:
    """The splitting then knows the table's copies."""
    Y, weights = data.targets.Y, data.targets.weights
    columns, forms = interpreted(read_columns(data.X, "X"), listed)
    for j in identifiers(columns, Y, weights, lambda: _keeps_order(splitting)):
        columns[j] = Column(columns[j].name, "number", np.full(len(Y), np.nan))
        forms[j] = dict(UNUSED)
    splitting = replace(splitting, originals=copies_among(comparable(columns), data.targets))
    encoding = encoded(columns, Y, weights, lambda: _encoding_folds(splitting))
    return Encoder(forms, encoding.parts, encoding.columns), encoding, splitting


def _finalists(pool: Pool, encoding: Encoded, verbose: bool) -> list[Candidate]:
    starts = [
        standardising(unit, encoding.owners, pool.X, pool.weights, by)
        for unit, by in zip((encoding.tempered, encoding.linear), STARTS, strict=True)
    ]
    kernels = [Kernel.named(name) for name in KERNELS]
    with watched_budget(np.inf, verbose) as budget:
        return race(pool, kernels, starts, encoding.owners, ("bends", "turns"), budget.report)


def _member(
    line: Candidate, X: Floats, X_val: Floats | None, splitting: Splitting, shared: dict[str, Any]
) -> tuple[Metric, Member]:
    """It has the table's own folds, since it sees neither the groups nor the raw rows."""
    targets = splitting.targets
    # The noise may follow a feature that the mean does not.
    metric, gamma = (line.metric, 1.0) if targets.coding else line.metric.carrying()
    X, X_val = check_points(metric(X)), None if X_val is None else check_points(metric(X_val))
    schema = Schema.of(X, member_name(targets.coding))
    data = Data(schema, X, targets, X_val, optimism=line.optimism)
    arguments = shared | {"kernel": line.kernel.function, "gamma": gamma}
    spec = checked_spec(Arguments(arguments | {"groups": None}, shared), data)
    fit = fit_model(data, replace(spec, splitting=splitting) if X_val is None else spec)
    for note in fit.notes:
        warn(f"{note.cause} {_REMEDY}", ConvergenceWarning)
    return metric, Member(arguments, fit)


def _blended(
    data: Data, encoder: Encoder, tried: list[tuple[Metric, Member]], sample: Floats, seed: int
) -> TableFit:
    targets, fits = data.targets, [member.fit for _, member in tried]
    each = [fit.held_out for fit in fits if fit.held_out is not None]
    shares = shares_of(each, targets.columns if targets.coding else None)
    misses = each[0]._replace(values=np.tensordot(shares, [own.values for own in each], 1))
    attempts = [
        Bunch(**attempt, weight=float(share))
        for share, fit in zip(shares, fits, strict=True)
        for attempt in fit.report.attempts
    ]
    kept = [m for m in np.argsort(-shares, kind="stable") if shares[m] > 0]
    blend = Blend(shares[kept], [tried[m][0] for m in kept], [fits[m].model for m in kept])
    members = [Member(tried[m][1].arguments, fits[m].stripped()) for m in kept]
    size, products = members[0].arguments["n_components"], sum(own.products for own in attempts)
    fit = TableFit(data.schema, encoder, blend, members, sample, None, size, products, attempts)
    if size is not None:  # a sketch keeps no rows, so this cannot wait
        fit = replace(fit, sample=sample[:0].copy(), shuffled=fit.importances())
    if targets.coding is None:
        return replace(fit, residuals=held_out_residuals(misses, 2 * MOST_HELD_OUT, seed))
    curves = calibration_curves(misses, targets.columns, is_multilabel=False)
    return replace(fit, coding=replace(targets.coding, calibration=curves))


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


def _encoding_folds(splitting: Splitting) -> list[Fold]:
    """The user's, and then shuffled ones for the rows that those never hold out."""
    own = [] if splitting.leaves_one_out else splitting.folds
    own = own if len(own) <= _MOST_ENCODING_FOLDS else []
    return own + replace(splitting, cv=5, groups=None if own else splitting.groups).folds
