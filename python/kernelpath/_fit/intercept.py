"""What `fit_intercept` means for a kernel."""

import numpy as np
from scipy import sparse

from .._kernels import Kernel
from .._sketches.blocks import spaced_rows
from .._typing import Floats, Rows

# A function or a matrix is tried on this many rows. At a share of the top eigenvalue that is just
# above float32's or float64's rounding, a kernel that holds the constant leaves about that share of
# it to the smaller eigenvalues. One that lacks it leaves over this many times as much.
_SAMPLE_ROWS, _ROUNDINGS, _LEFT_OVER = 128, (1e-6, 1e-13), 1000

# Functions whose mean holds under this share of their square are centred, and the mean of y serves.
_CENTRED = 0.1


def lacks_constant(kernel: Kernel, X: Rows) -> bool:
    """Whether no model of this kernel can shift its level, so that the intercept must be free."""
    if kernel.is_built_in:
        return not kernel.holds_constant
    rows = spaced_rows(X.shape[0], _SAMPLE_ROWS)
    K = kernel.among(X, rows).entries().astype(float)
    if K.mean() <= _CENTRED * K.diagonal().mean():
        return False
    values, vectors = np.linalg.eigh(K)
    shares = np.square(vectors.sum(axis=0)) / len(rows)
    return any(
        shares[abs(values) <= low * values[-1]].sum() > _LEFT_OVER * low for low in _ROUNDINGS
    )


def origin_of(kernel: Kernel, X: Rows, weights: Floats, intercept: bool | str) -> Floats | None:
    """With a free intercept a linear model may measure X from its mean, where nothing cancels."""
    if not kernel.is_linear or intercept != "free":
        return None
    if sparse.issparse(X):  # only a column without zeros can lie far out, and it is dense already
        is_full = (weights > 0) @ (X != 0).astype(float) == np.count_nonzero(weights)
        return np.where(is_full, weights / weights.sum() @ X, 0)
    anchor = X[weights.argmax()].astype(float)  # which makes a constant column exact
    return np.asarray(anchor + weights / weights.sum() @ (X - anchor))
