"""What a fit keeps for its uncertainty. An exact fit takes no kernel values for it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._select.problem import Problem
from .._select.result import Result
from .._sketches.blocks import sample
from .._typing import AnyArray, Floats, Indices, Points, Rows
from .._validation import require_floats, require_shape, width

# Held-out rows, and numbers in their misses. A coverage is then known to 0.3%.
MOST_WITNESSES, MOST_MISSES = 16_384, 2**20
# Rows of X_val, which an exact model would not keep otherwise: 2 MB of them, within these counts.
SAMPLE_NUMBERS, SAMPLE_ROWS = 2**18, (512, 8192)

# The fold of a training row that none holds out, and of a row that is not among the training rows.
NEVER_HELD_OUT, NEW = -1, -2


class Misses(NamedTuple):
    """Every fold's held-out rows, one fold after another."""

    rows: Indices
    weights: Floats
    values: Floats  # (rows, k): y less its prediction, with learned widths' optimism allowed for
    predictions: Floats  # without that allowance
    distinct: float = 1.0  # the share of the training rows that are no copies

    def some(self, places: Indices, weights: Floats) -> "Misses":
        own = self.rows[places], weights, self.values[places], self.predictions[places]
        return Misses(*own, self.distinct)


def held_out_misses(problem: Problem, result: Result, optimism: float) -> Misses:
    rows = np.concatenate([fold.held_out for fold, _ in result.held_out])
    weights = np.concatenate([fold.held_out_weights for fold, _ in result.held_out])
    predictions = np.concatenate([own for _, own in result.held_out])
    values = (problem.Y[rows] - predictions) * optimism**0.5 * problem.scale
    distinct = result.choice.path.samples / np.count_nonzero(problem.folds[-1].row_weights)
    return Misses(rows, weights, values, predictions * problem.scale, float(distinct))


@dataclass(frozen=True)
class Evidence:
    """A witness is a held-out row with its miss. The fields are part of the stored format."""

    X: Points | None  # the rows that were seen; None for the model's own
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
    trained_share: float = 1.0  # of the weight, that a fold trains on
    summary: dict[str, Any] | None = None  # a sketch's `Summary`, in place of rows and witnesses
    witness_variances: Floats | None = None  # (witnesses, k), of a model with neighbours
    may_skew: bool = True  # whether the two sides of an interval may differ
    disagreements: Floats | None = None  # (witnesses, k): the deviation of a blend's members

    @classmethod
    def unwitnessed(cls, rows: int, mean_weight: float, k: int, *, is_free: bool) -> "Evidence":
        folds, none = np.full(rows, NEVER_HELD_OUT, np.intp), np.empty(0, np.intp)
        witnesses = None, none, none, np.empty(0), np.empty((0, k))
        return cls(None, None, folds, mean_weight, is_free, *witnesses)

    def witnessed(
        self, problem: Problem, held_out: Misses, X_val: Rows | None, *, are_random: bool
    ) -> "Evidence":
        """Of an exact fit. Witnesses among its rows need no points of their own."""
        every, most = first_folds(problem), SAMPLE_ROWS[0]
        if X_val is None:
            most = min(MOST_WITNESSES, max(MOST_MISSES // problem.k, most))
        else:
            fitting = SAMPLE_NUMBERS / numbers_in_a_row(X_val)
            most = int(np.clip(fitting, *SAMPLE_ROWS))
        rows, shares, misses, *_ = first_misses(held_out)
        taken, chances = sample(shares, most, np.random.default_rng(problem.seed))
        rows, shares, misses = rows[taken], shares[taken] / chances, misses[taken]
        evidence = replace(self, folds=every[: problem.n], witness_weights=shares, misses=misses)
        evidence = replace(evidence, witness_rows=rows, witness_folds=every[rows])
        if X_val is not None:
            evidence = replace(evidence, witness_X=X_val[rows - problem.n])
        if not problem.kept:
            return replace(evidence, witness_folds=np.full(len(rows), NEW, np.intp))
        totals = np.array([fold.total_weight for fold in problem.folds])
        evidence = replace(evidence, trained_share=float(np.mean(totals[:-1] / totals[-1])))
        if not (are_random or problem.leaves_one_out):
            masks = [fold.training_counts > 0 for fold in problem.folds[:-1]]
            evidence = replace(evidence, trained=np.packbits(masks, axis=1))
        return evidence


def first_misses(misses: Misses) -> Misses:
    """Each held-out row once, in order."""
    first = np.unique(misses.rows, return_index=True)[1]
    return misses.some(first, misses.weights[first] / misses.weights.max())


def numbers_in_a_row(X: Rows) -> float:
    return float(max(X.nnz / X.shape[0] if sparse.issparse(X) else width(X), 1))


def first_folds(problem: Problem) -> Indices:
    """For each training row, and then each of X_val."""
    first = np.full(len(problem.Y), NEVER_HELD_OUT, np.intp)
    for f, fold in reversed(list(enumerate(problem.folds[:-1]))):
        first[fold.held_out] = fold.held_out if fold.one_at_a_time else f
    return first


def require_evidence(evidence: Evidence, rows: int, features: int, targets: int) -> None:
    """`rows` are those of the model's own X."""
    if evidence.summary is not None or evidence.witness_variances is not None:
        rows = 0
    if evidence.X is not None:
        rows = evidence.X.shape[0]
        require_shape(evidence.X, "the sampled rows", (rows, features))
        require_floats(evidence.weights, "the sampled rows' weights", (rows,))
    count, places = evidence.witness_weights.size, evidence.witness_rows
    require_shape(evidence.folds, "the rows' folds", (rows,))
    require_shape(evidence.witness_folds, "the held-out rows' folds", (count,))
    require_floats(evidence.witness_weights, "the held-out rows' weights", (count,))
    require_shape(evidence.misses, "the held-out misses", (count, targets))
    if evidence.witness_variances is not None:
        require_floats(evidence.witness_variances, "the held-out variances", (count, targets))
    if evidence.trained is not None:
        folds = max(len(evidence.trained), int(evidence.witness_folds.max()) + 1)
        require_shape(evidence.trained, "the folds' training rows", (folds, -(-rows // 8)))
    if evidence.witness_X is not None:
        require_shape(evidence.witness_X, "the held-out rows", (count, features))
    elif places.shape != (count,) or not np.isin(places, np.arange(rows)).all():
        raise ValueError(f"the held-out rows must be {count} of the model's {rows}")
