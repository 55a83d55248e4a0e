"""The doubt of a model with neighbours, whose own solves give its variances."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._select.problem import Problem
from .._sketches.blocks import float_rows
from .._solvers.neighbours import LocalResult
from .._typing import Floats, Indices, Points
from .doubt import Doubt
from .evidence import Evidence, Misses


@dataclass
class LocalDoubt(Doubt):
    solved: Callable[[Points], Floats]

    _SCALING_ROWS = np.iinfo(np.intp).max  # their variances are known already

    def variances(self, X: Points) -> Floats:
        return self.solved(X)

    def _witness_variances(self, rows: Indices) -> Floats:
        assert self.evidence.witness_variances is not None
        return np.asarray(self.evidence.witness_variances[rows])


def local_evidence(problem: Problem, result: LocalResult, misses: Misses) -> Evidence:
    """Every judged row is a witness."""
    K, counts = result.matrix, [len(fold.held_out) for fold, _ in result.held_out]
    X, rows = (K.X, misses.rows) if K.X_val is None else (K.X_val, misses.rows - problem.n)
    totals = np.array([problem.folds[f].total_weight for f in (*problem.judged, problem.kept)])
    return replace(
        Evidence.unwitnessed(0, result.local.unit, problem.k, is_free=problem.is_free),
        witness_X=float_rows(X, rows),
        witness_rows=misses.rows,
        witness_folds=np.repeat(np.arange(len(counts)), counts),
        witness_weights=misses.weights / misses.weights.max(),
        witness_variances=result.variances,
        misses=misses.values,
        trained_share=1.0 if K.is_random else float(np.mean(totals[:-1] / totals[-1])),
    )
