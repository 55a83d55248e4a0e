"""A quick search on a large Nystroem sketch, whose m x m moments would be slow to decompose.

The sketch is a kernel of its own, which equals the true one wherever a point is a centre. So some
of the centres serve as its landmarks, and the subspace solver corrects them with its products.
"""

from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._matrices import ExactMatrix
from .._select.judge import Choice
from .._select.loop import GaveUp
from .._select.problem import Problem
from .._select.result import Models, Result
from .._select.rules.rule import Rule
from .._sketches.blocks import float_rows
from .._sketches.features import Nystroem
from .._sketches.matrix import SketchedMatrix
from .._typing import Floats, Indices
from .lanczos import MANY_PRODUCTS
from .landmark_costs import LEAST_LANDMARKS
from .subspace import SubspaceSolver

# From this many centres, the folds' decompositions take longer than 50 products with the sketch,
# if those have few columns and features.
LARGE_SKETCH, LARGE_SKETCH_COLUMNS, LARGE_SKETCH_FEATURES = 2500, 24, 64
# With more rows for each centre, the landmarks would outgrow the m x m matrices that they replace.
ROWS_PER_CENTRE, SKETCH_SQUARES = 12, 16


@dataclass(kw_only=True)
class _OnCentres(ExactMatrix):
    sketch: SketchedMatrix
    centres: Indices  # their rows, in the order in which they were drawn

    def __post_init__(self) -> None:
        self.product_share = 4 * len(self.centres) / len(self.X)  # two passes, and no symmetry

    def operator(self, columns: int) -> _core.Operator:
        return self.sketch.operator(columns)

    def rows_times(self, rows: Indices, V: Floats) -> Floats:
        return self.sketch.features.evaluate(self.X[rows], self.sketch.basis_coefficients(V))

    def landmark_shares(self, p: Floats) -> Floats:
        """The first centres were drawn as landmarks would be, and later ones lie in the tails."""
        shares = np.zeros(len(p))
        shares[self.centres] = (LEAST_LANDMARKS + np.arange(len(self.centres))) ** -3.0
        return shares

    def factor_memory(self) -> float:
        """No more than the moments would take."""
        return min(super().factor_memory(), 8.0 * SKETCH_SQUARES * len(self.centres) ** 2)


class LargeSketchSolver(SubspaceSolver):
    name = "sketch"

    @staticmethod
    def supports(problem: Problem, rule: Rule, tol: float | None) -> bool:
        K = problem.K
        if not (isinstance(K, SketchedMatrix) and isinstance(K.features, Nystroem)):
            return False
        return (
            problem.is_least_squares
            and rule.validates
            and rule.searches
            and tol is None
            and problem.budget.left > MANY_PRODUCTS
            and K.features.rows is not None
            and not callable(K.features.kernel.function)
            and all(isinstance(X, np.ndarray | None) for X in (K.X, K.X_val))
            and K.features.size >= LARGE_SKETCH
            and len(problem.Y) <= ROWS_PER_CENTRE * K.features.size
            and problem.k * len(problem.folds) <= LARGE_SKETCH_COLUMNS
            and K.X.shape[1] <= LARGE_SKETCH_FEATURES
        )

    def products_matrix(self) -> ExactMatrix:
        K = self.problem.K
        assert isinstance(K, SketchedMatrix)
        assert isinstance(K.features, Nystroem)
        assert K.features.rows is not None
        points = float_rows(K.X), None if K.X_val is None else float_rows(K.X_val)
        return _OnCentres(K.features.kernel, *points, sketch=K, centres=K.features.rows)

    def result(self, choice: Choice) -> Result:
        result = super().result(choice)
        if result.limit:
            raise GaveUp("max_products ended its corrections")
        assert result.stages is not None
        return replace(
            result, models=self._stored(result.models), stages=self._stored(result.stages)
        )

    def _stored(self, models: Models) -> Models:
        count, n, k = models.coefficients.shape
        columns = models.coefficients.transpose(1, 0, 2).reshape(n, count * k)
        stored = self.problem.K.basis_coefficients(columns).reshape(-1, count, k)
        return Models(stored.transpose(1, 0, 2).copy(), models.intercepts)
