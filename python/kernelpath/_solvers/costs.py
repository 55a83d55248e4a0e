"""What each solver is expected to take, from the shapes alone and never from a timing.

The unit is a second on two AVX2 cores, from bench/solvers.py, but only the ratios matter. A factor
of 2 in any constant moves the switch between two solvers only where they take about as long.
"""

import numpy as np
from scipy import sparse

from .._matrices import ExactMatrix
from .._select.problem import Problem
from .._select.rules.rule import Rule
from .lanczos_run import block_count
from .systems import by_features
from .whole import SCORE_COST

# Operations a second in a matrix product, and the fixed cost of a product for each fold.
FLOPS, CALL_SECONDS = 6e10, 4e-5
# Reading K costs as much as this many columns, and a sparse entry as much as this many dense ones.
ENTRY_COLUMNS, SPARSE_COST = 6, 8
# For a basis of s vectors: reorthogonalisation over n s^2, and the looks at the path over s^2 for
# each target, by whether it is a search.
BASIS_FLOPS, LOOK_FLOPS = 6, {True: 4000, False: 2000}
# For an m x m matrix, over m^3 and over m^2, with the copies that build it.
EIGEN_FLOPS, CHOLESKY_FLOPS = (5, 10_000), (0.4, 2000)
# The candidates that a coarse-to-fine search evaluates.
TYPICAL_CANDIDATES = 100


def product(problem: Problem) -> float:
    """One product with a column for each fold and target."""
    K, columns = problem.K, len(problem.folds) * problem.k
    flops = 2.0 * problem.n**2 * (columns + ENTRY_COLUMNS)
    if isinstance(K, ExactMatrix) and K.kernel.is_linear:
        entries = K.X.nnz * SPARSE_COST if sparse.issparse(K.X) else K.X.size
        flops = 4.0 * entries * (columns + ENTRY_COLUMNS)
    return flops / FLOPS + CALL_SECONDS * len(problem.folds)


def _rank(problem: Problem) -> int:
    K = problem.K
    return int(K.X.shape[1]) if isinstance(K, ExactMatrix) and by_features(problem) else problem.n


def lanczos(problem: Problem, rule: Rule, products: float) -> float:
    """A run of this many products, with its reorthogonalisation and its looks at the path."""
    batches = block_count(problem, searches=rule.searches)
    width = problem.k / batches
    size = min(products * width, _rank(problem))
    looks = LOOK_FLOPS[rule.searches] * width
    each = size**2 * (BASIS_FLOPS * problem.n + looks)
    return size / width * product(problem) + len(problem.folds) * batches * each / FLOPS


def lanczos_products(problem: Problem, rule: Rule, seconds: float) -> float:
    """The inverse of that, which is infinite if the space is exhausted sooner."""
    counts = np.unique(np.geomspace(2, 1e5, 60).round())
    return next((count for count in counts if lanczos(problem, rule, count) >= seconds), np.inf)


def dense(problem: Problem, rule: Rule) -> float:
    n = int(np.count_nonzero(problem.folds[-1].row_weights))  # it leaves the others out
    m, k, flops = _rank(problem), problem.k, 0.0
    for fold in problem.folds[:1] * problem.kept + problem.folds[-1:]:
        held_out = len(fold.held_out)
        size = min(m, max(n - held_out, n // 2) if fold is not problem.folds[-1] else n)
        candidates = TYPICAL_CANDIDATES if rule.searches else 1
        flops += EIGEN_FLOPS[0] * size**3 + EIGEN_FLOPS[1] * size**2
        flops += 4.0 * n * size * (k + (size if m < n else 0))
        flops += 2.0 * candidates * held_out * k * (size + SCORE_COST)
    return flops / FLOPS


def cholesky(problem: Problem, alphas: int) -> float:
    n, (cubic, square) = problem.n, CHOLESKY_FLOPS
    flops = alphas * len(problem.folds) * (cubic * n**3 + (square + 2 * problem.k) * n**2)
    return flops / FLOPS
