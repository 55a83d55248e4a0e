"""Centres by randomly pivoted Cholesky: each is drawn in proportion to what the earlier ones leave
unexplained of k(x, x). That covers the tails of the data without being ruled by them.

The factor of all n rows would be n x m, so it is computed on a pool of a few m rows. A small pilot
sketch finds the rows that are hard to explain, and the pool takes those with a higher chance and a
lower weight.
"""

import numpy as np

from .. import _core
from .._kernels import Kernel
from .._partitioned import stacked
from .._typing import Floats, Indices, Mask, Rows
from .blocks import blocks, float_rows, require_memory, sample
from .features import DEPENDENT, Nystroem

_POOL_PER_CENTRE, _SMALLEST_POOL = 4, 2000
_CENTRES_PER_PILOT = 16
_MOST_SCANNED = 2**20


def choose_centres(
    kernel: Kernel, X: Rows, weights: Floats, count: int, rng: np.random.Generator
) -> Indices:
    """At most `count` rows of positive weight. Fewer are taken if they explain the others."""
    rows, chances = sample(weights, _MOST_SCANNED, rng)
    if len(rows) <= count:
        return rows
    shares = weights[rows] / weights.max() / chances
    size = max(_POOL_PER_CENTRE * count, _SMALLEST_POOL)

    def from_pool(importance: Floats, size: int, count: int) -> Indices:
        taken, chances = sample(importance, size, rng)
        pool = float_rows(X, rows[taken], kernel)
        require_memory(len(taken) * min(count, len(taken)))
        K, diagonal = kernel.submatrices(pool), kernel.operator(pool).diagonal()
        F = _core.host_factor(K, False)
        landmarks = _core.Landmarks(K, F, diagonal, shares[taken] / chances, DEPENDENT)
        landmarks.grow(count, rng.random)
        pivots = landmarks.pivots if len(landmarks.pivots) else [0]  # a zero kernel has none
        return np.asarray(rows[taken][pivots])

    importance = shares / shares.sum()
    if len(rows) > size:
        pilot = from_pool(shares, size // 4, max(count // _CENTRES_PER_PILOT, min(count, 32)))
        scanned = np.zeros(len(weights), bool)
        scanned[rows] = True
        unexplained = stacked(_unexplained, Nystroem.on(kernel, X[pilot]), X, scanned)
        unexplained /= unexplained.max() or 1
        # The rows that a pilot explains worst are those that m centres will still not explain.
        for power in (1, 3):
            hardness = shares * unexplained**power
            importance += hardness / (hardness.sum() or 1)
    return from_pool(importance, size, count)


def _unexplained(pilot: Nystroem, X: Rows, scanned: Mask) -> Floats:
    """k(x, x) - |phi(x)|^2"""
    parts, rows = [np.empty(0)], np.flatnonzero(scanned)
    for first in range(0, len(rows), 4096):
        for _, block in blocks(X[rows[first : first + 4096]], pilot.size, pilot.kernel):
            features = pilot.basis(block).apply(pilot.whitening)
            parts.append(pilot.squared_norms(block) - np.einsum("ij,ij->i", features, features))
    return np.asarray(np.maximum(np.concatenate(parts), 0))
