"""Centres by randomly pivoted Cholesky: each is drawn in proportion to what the earlier ones leave
unexplained of k(x, x). That covers the tails of the data without being ruled by them.

The factor of all n rows would be n x m, so it is computed on a pool of a few m rows. A small pilot
sketch finds the rows that are hard to explain, and the pool takes those with a higher chance and a
lower weight.
"""

import numpy as np

from .._kernels import Kernel
from .._typing import Floats, Indices, Mask, Points, Rows
from .blocks import blocks, float_rows, require_memory, sample
from .features import DEPENDENT, Nystroem, require_definite
from .partitioned import stacked

_POOL_PER_CENTRE, _SMALLEST_POOL = 4, 2000
_CENTRES_PER_PILOT = 16
_MOST_SCANNED = 2**20
_PROPOSALS = 192


def choose_centres(
    kernel: Kernel, X: Rows, weights: Floats, count: int, rng: np.random.Generator
) -> Points:
    """At most `count` rows of positive weight. Fewer are taken if they explain the others."""
    rows, chances = sample(weights, _MOST_SCANNED, rng)
    if len(rows) <= count:
        return float_rows(X, rows)
    shares = weights[rows] / weights.max() / chances
    size = max(_POOL_PER_CENTRE * count, _SMALLEST_POOL)

    def from_pool(importance: Floats, size: int, count: int) -> Points:
        taken, chances = sample(importance, size, rng)
        pool = float_rows(X, rows[taken])
        return pool[_pivots(kernel, pool, shares[taken] / chances, count, rng)]

    importance = shares / shares.sum()
    if len(rows) > size:
        pilot = from_pool(shares, size // 4, max(count // _CENTRES_PER_PILOT, min(count, 32)))
        scanned = np.zeros(len(weights), bool)
        scanned[rows] = True
        unexplained = stacked(_unexplained, Nystroem.on(kernel, pilot), X, scanned)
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
        for _, block in blocks(X[rows[first : first + 4096]], pilot.size):
            features = pilot.basis(block).apply(pilot.whitening)
            parts.append(pilot.squared_norms(block) - np.einsum("ij,ij->i", features, features))
    return np.asarray(np.maximum(np.concatenate(parts), 0))


def _pivots(
    kernel: Kernel, pool: Points, shares: Floats, count: int, rng: np.random.Generator
) -> Indices:
    """Proposals are drawn many at a time, and thinned to the law of drawing them one by one."""
    n = pool.shape[0]
    count = min(count, n)
    require_memory(n * count)
    diagonal = kernel.operator(pool).diagonal()
    unexplained, factor = diagonal.copy(), np.empty((n, count), order="F")
    pivots: list[int] = []
    while len(pivots) < count:
        require_definite(unexplained, abs(diagonal))
        odds = np.where(unexplained > DEPENDENT * diagonal, unexplained, 0)
        odds = shares * (odds / (odds.max() or 1))
        if not odds.any():
            break
        proposed, known = rng.choice(n, _PROPOSALS, p=odds / odds.sum()), factor[:, : len(pivots)]
        square = kernel.operator(pool[proposed]).entries() - known[proposed] @ known[proposed].T
        floors = np.maximum(
            rng.random(_PROPOSALS) * square.diagonal(), DEPENDENT * diagonal[proposed]
        )
        accepted, L = _thinned(square, floors, count - len(pivots))
        if new := proposed[accepted].tolist():
            columns = kernel.operator(pool[new], pool).entries() - known[new] @ known.T
            columns = np.linalg.inv(L) @ columns
            factor[:, len(pivots) : len(pivots) + len(new)] = columns.T
            unexplained -= np.einsum("ji,ji->i", columns, columns)
            pivots += new
        # The first proposal is refused only if what it had left was rounding.
        unexplained[[proposed[0], *new]] = 0
    return np.array(pivots or [0])


def _thinned(square: Floats, floors: Floats, most: int) -> tuple[list[int], Floats]:
    """Cholesky's factor of the rows whose pivots, in turn, are still above their floors."""
    L = np.zeros_like(square)
    accepted: list[int] = []
    for i in range(len(square)):
        rank = len(accepted)
        column = square[i:, i] - np.einsum("ij,j->i", L[i:, :rank], L[i, :rank])
        if column[0] > floors[i] and rank < most:
            L[i:, rank] = column / np.sqrt(column[0])
            accepted.append(i)
    return accepted, L[accepted, : len(accepted)]
