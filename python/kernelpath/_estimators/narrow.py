"""Whether y depends on a column that is too narrow, beside the others, for the fit to have seen."""

import numpy as np
from scipy import sparse

from .._kernels import Kernel
from .._select.result import Result
from .._typing import Floats, Rows

# A column is narrow under this share of the widest one's variance, as the kernel weighs them.
_NARROW = 1e-4

# It matters if its bins' means explain this share of the residuals' variance, and this many rows'
# worth of it, which chance does about once in a million tries.
_BINS, _EXPLAINED, _ROWS_WORTH = 8, 0.1, 40

# The residuals must keep this share of the constant model's variance, by whether y is classes. A
# smooth fit to classes always leaves some that follow the boundary.
_LEFT = {False: 1e-3, True: 0.3}

_MOST_ROWS = 4000


def unseen_column(result: Result, kernel: Kernel, X: Rows) -> str | None:
    """A warning, if the held-out residuals of a search follow such a column of X, or of X_val."""
    problem = result.choice.path.problem
    if result.choice.criterion is None or not result.held_out or not kernel.is_built_in:
        return None
    if kernel.traits.suits_bits:  # their columns share a unit, and must not be standardised
        return None
    rows = np.concatenate([fold.held_out for fold, _ in result.held_out])
    some = slice(None, None, -(-len(rows) // _MOST_ROWS))
    rows, values = rows[some], np.concatenate([own for _, own in result.held_out])[some]
    if kernel.traits.is_periodic or sparse.issparse(
        points := X[rows if rows.max() < problem.n else rows - problem.n]
    ):
        return None
    points = points / (abs(points).max() or 1.0)
    variances = points.var(axis=0) * (kernel.gamma if kernel.has_width else 1)
    narrow = np.flatnonzero(
        (variances < _NARROW * variances.max()) & (np.ptp(points, axis=0) * variances > 0)
    )
    if len(narrow) == 0:
        return None
    Y, loss = problem.Y[rows], problem.loss.native(problem.scale)
    residuals, initial = (
        loss.residual(Y, f) for f in (values, 0 * values + problem.intercepts[-1])
    )
    are_large = residuals.var(axis=0) > _LEFT[problem.score.joint] * initial.var(axis=0)
    residuals = (residuals - residuals.mean(axis=0))[:, are_large]
    for j in narrow:
        if _explained(points[:, j], residuals, kernel) > max(_EXPLAINED, _ROWS_WORTH / len(rows)):
            return (
                f"The held-out errors follow column {j} of X, which the kernel barely sees: it is "
                f"{(variances.max() / variances[j]) ** 0.5:.2g} times narrower than the widest. "
                "Standardise X."
            )
    return None


def _explained(x: Floats, residuals: Floats, kernel: Kernel) -> float:
    """The largest share of a target's residuals that a line, or else the bins, would explain."""
    basis = (x - x.mean())[:, None]
    if not kernel.is_linear:
        bins = np.searchsorted(np.quantile(x, np.arange(1, _BINS) / _BINS), x)
        basis = (bins[:, None] == np.unique(bins)).astype(float)
    fitted = np.square(basis.T @ residuals / np.linalg.norm(basis, axis=0)[:, None]).sum(axis=0)
    return float((fitted / np.square(residuals).sum(axis=0)).max(initial=0))
