"""What a fit keeps for its uncertainty. It takes no kernel values, so a fit hardly pays for it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._select.problem import Fold
from .._select.result import Result
from .._sketches.blocks import sample
from .._typing import AnyArray, Floats, Indices, Points, Rows
from .._validation import require_floats, require_shape, width
from . import constants

# The fold of a training row that none holds out, and of a row that is not among the training rows.
NEVER_HELD_OUT, NEW = -1, -2


class Misses(NamedTuple):
    """Every fold's held-out rows, one fold after another."""

    rows: Indices
    weights: Floats
    values: Floats  # (rows, k): y less its prediction, with learned widths' optimism allowed for


def held_out_misses(result: Result) -> Misses:
    problem = result.choice.path.problem
    rows = np.concatenate([fold.held_out for fold, _ in result.held_out])
    weights = np.concatenate([fold.held_out_weights for fold, _ in result.held_out])
    values = problem.Y[rows] - np.concatenate([own for _, own in result.held_out])
    return Misses(rows, weights, values * result.optimism**0.5 * problem.scale)


@dataclass(frozen=True)
class Evidence:
    """A witness is a held-out row with its miss. The fields are part of the stored format."""

    X: Points | None  # the rows that were seen; None for an exact model's own
    weights: Floats | None  # theirs, where a sample's stand for all the rows
    folds: Indices  # the first that holds each out
    mean_weight: float
    is_free: bool  # the intercept
    witness_X: Points | None  # None if they are the rows X[witness_rows]
    witness_rows: Indices
    witness_folds: Indices
    witness_weights: Floats
    misses: Floats  # (witnesses, k)
    # Packed bits for each fold: the rows that it trains on. None if it holds out random rows, which
    # leaves the far rows saying as much as before.
    trained: AnyArray | None = None

    @classmethod
    def unwitnessed(cls, weights: Floats, k: int, *, is_free: bool) -> "Evidence":
        folds, none = np.full(len(weights), NEVER_HELD_OUT, np.intp), np.empty(0, np.intp)
        mean = float(weights.sum() / np.count_nonzero(weights))
        return cls(
            None, None, folds, mean, is_free, None, none, none, np.empty(0), np.empty((0, k))
        )

    @classmethod
    def of(
        cls,
        result: Result,
        held_out: Misses | None,
        X: Rows,
        X_val: Rows | None,
        *,
        are_random: bool,
    ) -> "Evidence":
        problem = result.choice.path.problem
        weights, rng = problem.folds[-1].row_weights, np.random.default_rng(problem.seed)
        evidence = cls.unwitnessed(weights, problem.k, is_free=problem.is_free)
        folds, most = _first_folds(problem.folds[:-1], evidence.folds), _sample_size(result, X)
        rows, shares, misses = _first_misses(held_out)

        # Where the witnesses are among the seen rows, they need no points of their own.
        seen, are_seen = np.arange(problem.n), X_val is None and not problem.K.is_sketched
        if are_seen:
            most = min(constants.MOST_WITNESSES, max(constants.MOST_MISSES // problem.k, most // 8))
        taken, chances = sample(shares, most, rng)
        rows, shares, misses = rows[taken], shares[taken] / chances, misses[taken]
        if problem.K.is_sketched:
            if are_seen := bool((folds[weights > 0] >= 0).all()):
                seen, own = rows, shares / shares.sum() * weights.sum()
            else:
                seen, chances = sample(weights, most, rng)
                own = weights[seen] / chances
            evidence = replace(evidence, X=X[seen], weights=own)

        evidence = replace(evidence, folds=folds[seen])
        if not len(rows):
            return evidence
        evidence = replace(evidence, witness_weights=shares, misses=misses)
        if X_val is not None:
            new = np.full(len(rows), NEW, np.intp)
            return replace(evidence, witness_X=X_val[rows - problem.n], witness_folds=new)
        if not (are_random or problem.leaves_one_out):
            masks = [fold.training_counts[seen] > 0 for fold in problem.folds[:-1]]
            evidence = replace(evidence, trained=np.packbits(masks, axis=1))
        if not are_seen:
            return replace(evidence, witness_X=X[rows], witness_folds=folds[rows])
        places = np.searchsorted(seen, rows)
        return replace(evidence, witness_rows=places, witness_folds=folds[rows])


def _first_misses(misses: Misses | None) -> Misses:
    """Each held-out row once, in order."""
    if misses is None:
        return Misses(np.empty(0, np.intp), np.empty(0), np.empty(0))
    rows, first = np.unique(misses.rows, return_index=True)
    return Misses(rows, misses.weights[first] / misses.weights.max(), misses.values[first])


def _sample_size(result: Result, X: Rows) -> int:
    numbers = numbers_in_a_row(X)
    most = np.clip(constants.SAMPLE_NUMBERS / numbers, *constants.SAMPLE_ROWS)
    if result.choice.path.problem.K.is_sketched:
        each = max(constants.ROWS_PER_FEATURE, constants.NUMBERS_PER_FEATURE / numbers)
        most = min(most, max(each * result.models.coefficients.shape[1], constants.LEAST_ROWS))
    return int(most)


def numbers_in_a_row(X: Rows) -> float:
    return float(max(X.nnz / X.shape[0] if sparse.issparse(X) else width(X), 1))


def _first_folds(folds: list[Fold], none: Indices) -> Indices:
    first = none.copy()
    for f, fold in reversed(list(enumerate(folds))):
        first[fold.held_out] = fold.held_out if fold.one_at_a_time else f
    return first


def require_evidence(stored: dict[str, Any], rows: int, features: int, targets: int) -> None:
    """`rows` are those of the model's own X."""
    evidence = Evidence(**stored)
    if evidence.X is not None:
        rows = evidence.X.shape[0]
        require_shape(evidence.X, "the sampled rows", (rows, features))
        require_floats(evidence.weights, "the sampled rows' weights", (rows,))
    count, places = evidence.witness_weights.size, evidence.witness_rows
    require_shape(evidence.folds, "the rows' folds", (rows,))
    require_shape(evidence.witness_folds, "the held-out rows' folds", (count,))
    require_floats(evidence.witness_weights, "the held-out rows' weights", (count,))
    require_shape(evidence.misses, "the held-out misses", (count, targets))
    if evidence.trained is not None:
        folds = max(len(evidence.trained), int(evidence.witness_folds.max()) + 1)
        require_shape(evidence.trained, "the folds' training rows", (folds, -(-rows // 8)))
    if evidence.witness_X is not None:
        require_shape(evidence.witness_X, "the held-out rows", (count, features))
    elif places.shape != (count,) or not np.isin(places, np.arange(rows)).all():
        raise ValueError(f"the held-out rows must be {count} of the model's {rows}")
