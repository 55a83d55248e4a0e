"""What each solver is expected to take, from the shapes alone and never from a timing.

The unit is a second on two AVX2 cores, but only the ratios matter.
"""

import numpy as np
from scipy import sparse

from .._matrices import ExactMatrix
from .._select import constants
from .._select.problem import Problem
from .._select.rules.rule import Rule
from .systems import by_features


def product(problem: Problem) -> float:
    """One product with a column for each fold and target."""
    K, columns = problem.K, len(problem.folds) * problem.k
    flops = 2.0 * problem.n**2 * (columns + constants.ENTRY_COLUMNS)
    if isinstance(K, ExactMatrix) and K.kernel.is_linear:
        entries = K.X.nnz * constants.SPARSE_COST if sparse.issparse(K.X) else K.X.size
        flops = 4.0 * entries * (columns + constants.ENTRY_COLUMNS)
    return flops / constants.FLOPS + constants.CALL_SECONDS * len(problem.folds)


def _rank(problem: Problem) -> int:
    K = problem.K
    return int(K.X.shape[1]) if isinstance(K, ExactMatrix) and by_features(problem) else problem.n


def lanczos(problem: Problem, rule: Rule, products: float) -> float:
    """A run of this many products, with its reorthogonalisation and its looks at the path."""
    batches = -(-problem.k // constants.BLOCK_TARGETS)
    width = problem.k / batches
    size = min(products * width, _rank(problem))
    looks = constants.LOOK_FLOPS[rule.searches] * width
    each = size**2 * (constants.BASIS_FLOPS * problem.n + looks)
    return size / width * product(problem) + len(problem.folds) * batches * each / constants.FLOPS


def lanczos_products(problem: Problem, rule: Rule, seconds: float) -> float:
    """The inverse of that, which is infinite if the space is exhausted sooner."""
    counts = np.unique(np.geomspace(2, 1e5, 60).round())
    return next((count for count in counts if lanczos(problem, rule, count) >= seconds), np.inf)


def dense(problem: Problem, rule: Rule) -> float:
    m, n, k, flops = _rank(problem), problem.n, problem.k, 0.0
    for fold in problem.folds[:1] * problem.kept + problem.folds[-1:]:
        held_out = len(fold.held_out)
        size = min(m, max(n - held_out, n // 2) if fold is not problem.folds[-1] else n)
        candidates = constants.TYPICAL_CANDIDATES if rule.searches else 1
        flops += constants.EIGEN_FLOPS[0] * size**3 + constants.EIGEN_FLOPS[1] * size**2
        flops += 4.0 * n * size * (k + (size if m < n else 0))
        flops += 2.0 * candidates * held_out * k * (size + constants.SCORE_COST)
    return flops / constants.FLOPS


def cholesky(problem: Problem, alphas: int) -> float:
    n, (cubic, square) = problem.n, constants.CHOLESKY_FLOPS
    flops = alphas * len(problem.folds) * (cubic * n**3 + (square + 2 * problem.k) * n**2)
    return flops / constants.FLOPS
