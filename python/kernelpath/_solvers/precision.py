"""The same problem in the other precision, and the check of a model against its rounding."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .._matrices import ExactMatrix, KernelMatrix
from .._select.judge import Choice
from .._select.loop import GaveUp
from .._select.problem import Problem
from .._typing import Floats, Indices

# A sample of this many rows shows a model's rounding to about 5%.
CONFIRMED_ROWS = 1024
# In float32, rows this many of the kernel's widths from their median move by 1e-5 of a width. The
# median is of a sample. Past the last size, or under its reciprocal, squares leave float32.
SINGLE_WIDTHS, CENTRE_ROWS, SINGLE_SIZE = 200, 1000, 1e12

PAST_FLOAT32 = "the search needs more of the path than float32 resolves"


def widened(problem: Problem) -> Problem:
    assert isinstance(problem.K, ExactMatrix)
    return replace(problem, K=problem.K.astype(np.float64))


def rounded(problem: Problem) -> Problem:
    """With float32 products. A solver gives up where their rounding could show."""
    K = problem.K
    assert isinstance(K, ExactMatrix)
    return replace(problem, K=K.astype(np.float32, _centre(K)), unrounded=K)


def keeps_differences(K: KernelMatrix) -> bool:
    """Whether the kernel depends on differences alone, and centred float32 rows would keep them."""
    if not isinstance(K, ExactMatrix):
        return False
    parts, law = [part for part in (K.X, K.X_val) if part is not None], K.kernel.traits.frequencies
    if law is None or any(sparse.issparse(part) or part.dtype != np.float64 for part in parts):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        ends = np.vstack([end(part, axis=0) for part in parts for end in (np.min, np.max)])
        reach = abs(ends - _centre(K)).max(axis=0)
        widths = reach * (K.kernel.gamma if law == "cauchy" else np.sqrt(K.kernel.gamma))
    in_range = 1 / SINGLE_SIZE < reach.max() < SINGLE_SIZE
    return bool(in_range and widths.max() < SINGLE_WIDTHS)


def _centre(K: ExactMatrix) -> Floats:
    return np.asarray(np.median(K.X[:: len(K.X) // CENTRE_ROWS + 1], axis=0))


def sampled_rows(problem: Problem) -> tuple[Indices, Indices]:
    """Training rows that stand for them all, and how often each was drawn."""
    places = (np.arange(CONFIRMED_ROWS) + 0.5) / CONFIRMED_ROWS
    return np.unique(np.searchsorted(np.cumsum(problem.folds[-1].p), places), return_counts=True)


def require_within(choice: Choice, misses: Floats, counts: Indices, limits: Floats) -> None:
    """Give up if the RMS of a chosen model's misses on the `sampled_rows` is over its limit."""
    errors = np.sqrt(choice.path.pooled(counts @ np.square(misses) / counts.sum()))
    scores = np.arange(len(errors))
    if (errors > limits[choice.best[scores], scores]).any():
        raise GaveUp("rounding showed in the model's predictions")
