"""The methods that learn from one row at a time, as functions to dual coefficients."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from . import _core
from ._gram import Gram, symmetric_parts
from ._kernels import Kernel, matrix_operator
from ._typing import Floats
from ._validation import (
    check_choice,
    check_counts,
    check_dense,
    check_flag,
    check_integer,
    check_number,
    check_step,
    check_targets,
)
from .filters import effective_dimension

# Rows whose eigenvalues estimate the effective dimension.
_SAMPLE_ROWS = 300


class _Pass:
    """Checked arguments. `Y` has a column for each target."""

    def __init__(self, K: Any, y: Any, step: Any, *, share_of_bound: float = 1.0) -> None:
        step = check_step(step)
        if isinstance(K, Gram):
            if K.backend == "cuda":
                raise ValueError(
                    'K has backend="cuda", but one pass reads its rows in order on the CPU: pass a '
                    'Gram with backend="cpu"'
                )
            self.kernel, self.X, self.K = symmetric_parts(K)
        elif isinstance(K, LinearOperator):
            raise TypeError("K must be a Gram or an array: one pass reads its entries")
        else:
            self.kernel = Kernel.named("precomputed")
            self.X = check_dense(K, "K")
            self.K = matrix_operator(self.X, "K", True)
        y = check_targets(y, self.K.rows)
        self.Y, self.shape = y.reshape(len(y), -1), y.shape
        if isinstance(step, str):
            step = share_of_bound / (float(self.K.diagonal().max()) or 1.0)
        self.step: float = step


def _check_decay(decay: Any) -> float:
    return check_number(decay, "decay", at_least=0, at_most=1)


def stochastic_approximation(
    K: Any, y: Any, *, step: str | float = "auto", decay: float = 0.0, average: bool = True
) -> Floats:
    """Make one pass over the rows in order: a_i = step i^-decay (y_i - sum_{j<i} a_j K_ij).

    Parameters
    ----------
    K : Gram or (n, n) array
    y : (n,) or (n, k) array
    step : "auto", "bound" or float
        Both names mean 1 / max k(x, x). `kernelpath.steps` has the theory's rules.
    decay : float in [0, 1]
    average : bool
        Whether to return the mean of the n + 1 iterates, or the last one.

    Returns
    -------
    c : float64 array shaped like y

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> c = kp.stochastic_approximation(K, y)
    >>> round(float(np.abs(K @ c - y).mean()), 2)  # the mean training error
    0.02
    """
    decay, average = _check_decay(decay), check_flag(average, "average")
    given = _Pass(K, y, step)
    return _core.one_pass(given.K, given.Y, given.step, decay, average).reshape(given.shape)


def shrinking_approximation(
    K: Any, y: Any, *, step: str | float = "auto", decay: float = 0.5
) -> Floats:
    """Make one pass of a recursion with a falling ridge, and return its last iterate.

    With n0 = 4^(1 / decay), row i takes its residual, multiplies the earlier coefficients by
    1 - 1 / (n0 + i), and steps by 4 step (n0 + i)^-decay. See `stochastic_approximation`.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> c = kp.shrinking_approximation(K, y)
    >>> round(float(np.abs(K @ c - y).mean()), 2)  # the mean training error
    0.06
    """
    decay, given = _check_decay(decay), _Pass(K, y, step)
    return _core.shrinking_pass(given.K, given.Y, given.step, decay).reshape(given.shape)


def accelerated_approximation(
    K: Any, y: Any, *, step: str | float = "auto", dimension: str | float = "auto"
) -> Floats:
    """Make one pass of accelerated SGD (AcSGD), and return the weighted mean of its iterates.

    Parameters
    ----------
    K : Gram or (n, n) array
    y : (n,) or (n, k) array
    step : "auto", "bound" or float
        The gradient's step. Both names mean 1 / (2 max k(x, x)).
    dimension : "auto" or float, at least 1
        The momentum's step is step / (2 dimension). "auto" is the effective dimension at the
        ridge 1 / (n step), estimated from 300 evenly spaced rows.

    Returns
    -------
    c : float64 array shaped like y

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> c = kp.accelerated_approximation(K, y)
    >>> round(float(np.abs(K @ c - y).mean()), 2)  # the mean training error
    0.01
    """
    given = _Pass(K, y, step, share_of_bound=0.5)
    if isinstance(dimension, str):
        check_choice(dimension, "dimension", ("auto",))
        n = len(given.Y)
        size = min(n, _SAMPLE_ROWS)
        rows = np.arange(size) * n // size
        sample = given.kernel.among(given.X, rows).entries().astype(np.float64)
        eigenvalues = np.maximum(np.linalg.eigvalsh(sample / size), 0)
        dimension = max(float(effective_dimension(eigenvalues, 1 / given.step / n)), 1.0)
    dimension = check_number(dimension, "dimension", at_least=1)
    return _core.accelerated_pass(given.K, given.Y, given.step, dimension).reshape(given.shape)


def stochastic_gradient_descent(
    K: Any,
    y: Any,
    n_passes: Any,
    *,
    step: str | float = "auto",
    decay: float = 0.0,
    average: bool = True,
    random_state: int = 0,
) -> Floats:
    """Run SGD on rows drawn with replacement. Update t adds step t^-decay (y_i - K_i c) to c_i.

    Parameters
    ----------
    K, y, step, decay, average
        As in `stochastic_approximation`.
    n_passes : int or sequence of int
        A pass is n updates. A sequence gives the models stacked on a new first axis, from one run.
    random_state : int
        Each pass draws `integers(n, size=n)` from `numpy.random.default_rng(random_state)`.

    Returns
    -------
    c : float64 array shaped like y

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> C = kp.stochastic_gradient_descent(K, y, [1, 5])  # after one pass, and after five
    >>> [round(float(np.abs(K @ c - y).mean()), 2) for c in C]  # the mean training errors
    [0.02, 0.01]
    """
    decay, average = _check_decay(decay), check_flag(average, "average")
    wanted = check_counts(n_passes, "n_passes")
    rng = np.random.default_rng(check_integer(random_state, "random_state", at_least=0))
    given = _Pass(K, y, step)
    n, K = len(given.Y), given.kernel.submatrices(given.X)
    models = _core.sampled_passes(
        K, given.Y, given.step, decay, average, wanted, lambda: rng.integers(n, size=n)
    )
    return np.array(models).reshape(np.shape(n_passes) + given.shape)
