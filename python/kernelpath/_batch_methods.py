"""The batch methods as functions from a kernel matrix and targets to dual coefficients."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.exceptions import ConvergenceWarning

from . import _core
from ._gram import Gram, as_matrix, symmetric_parts
from ._kernels import matrix_operator
from ._matrices import OperatorMatrix
from ._methods import Method
from ._select.problem import Fold, Problem
from ._select.rules.given import Given
from ._solvers import solve
from ._typing import Floats
from ._validation import (
    check_choice,
    check_counts,
    check_step,
    check_targets,
    check_weights,
)
from ._warnings import warn

# The solver functions are compared with the recursion itself, so they go on to near rounding.
FUNCTION_TOLERANCE = {True: 1e-6, False: 1e-13}


def gradient_descent(
    K: Any,
    y: Any,
    n_iter: Any,
    *,
    step: str | float = "auto",
    sample_weight: Any = None,
    solver: str = "auto",
) -> Floats:
    """Run gradient descent on the weighted squared error, from zero.

    With p the weights scaled to sum to 1, an iteration is c += step * p * (y - K c).

    Parameters
    ----------
    K : Gram, (n, n) array or LinearOperator
        Symmetric and positive semi-definite.
    y : (n,) or (n, k) array
    n_iter : int or sequence of int
        A sequence gives the iterates stacked on a new first axis, from one run.
    step : "auto", "bound" or float
        "auto" is 1 / (1.005 times the top eigenvalue of K diag(p)), "bound" is 1 / max k(x, x).
    sample_weight : (n,) array, optional
    solver : "auto", "direct" or "krylov"
        "direct" takes a product for each iteration. "krylov" replays the same iterates on a Lanczos
        basis, in far fewer products when n_iter is large. "auto" replays past 32 iterations.

    Returns
    -------
    c : float64 array shaped like y
        The model is f(x) = sum_i c_i k(x_i, x).

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> C = kp.gradient_descent(K, y, [1, 10])  # two iterates from one run
    >>> [round(float(np.abs(K @ c - y).mean()), 2) for c in C]  # the mean training errors
    [0.15, 0.01]
    """
    return _batch(Method.checked("gd"), K, y, n_iter, step, sample_weight, solver)


def heavy_ball(
    K: Any,
    y: Any,
    n_iter: Any,
    *,
    momentum: float,
    step: str | float = "auto",
    sample_weight: Any = None,
    solver: str = "auto",
) -> Floats:
    """Run gradient descent with a constant momentum in [0, 1). See `gradient_descent`.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> c = kp.heavy_ball(K, y, 10, momentum=0.5)
    >>> round(float(np.abs(K @ c - y).mean()), 2)  # the mean training error
    0.02
    """
    method = Method.checked("heavy_ball", momentum=momentum)
    return _batch(method, K, y, n_iter, step, sample_weight, solver)


def nu_method(
    K: Any,
    y: Any,
    n_iter: Any,
    *,
    nu: float = 1.0,
    step: str | float = "auto",
    sample_weight: Any = None,
    solver: str = "auto",
) -> Floats:
    """Run the nu-method, whose qualification is nu > 0. See `gradient_descent`.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> c = kp.nu_method(K, y, 10, nu=1.0)
    >>> round(float(np.abs(K @ c - y).mean()), 2)  # the mean training error
    0.01
    """
    return _batch(Method.checked("nu", nu=nu), K, y, n_iter, step, sample_weight, solver)


def nesterov(
    K: Any,
    y: Any,
    n_iter: Any,
    *,
    beta: float = 3.0,
    step: str | float = "auto",
    sample_weight: Any = None,
    solver: str = "auto",
) -> Floats:
    """Run Nesterov's method with momentum (t - 1) / (t + beta). See `gradient_descent`.

    Examples
    --------
    >>> import kernelpath as kp
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-3, 3, (200, 1))
    >>> K, y = kp.Gram(X, gamma=1.0), np.sin(X[:, 0])
    >>> c = kp.nesterov(K, y, 10)
    >>> round(float(np.abs(K @ c - y).mean()), 2)  # the mean training error
    0.01
    """
    return _batch(Method.checked("nesterov", beta=beta), K, y, n_iter, step, sample_weight, solver)


def _python_operator(K: Any) -> _core.Operator:
    if K.shape[0] != K.shape[1] or K.shape[0] == 0:
        raise ValueError(f"K must be square and not empty, but has shape {K.shape}")

    def multiply(V: Floats) -> Floats:
        return check_targets(K.matmat(V), len(V), "the product of K")

    # u'Kv = v'Ku for all u and v only if K is symmetric.
    probes = np.random.default_rng(0).standard_normal((K.shape[0], 2))
    images = multiply(probes)
    pairs = probes.T @ images
    if abs(pairs[0, 1] - pairs[1, 0]) > 1e-3 * np.abs(images).max() * np.sqrt(len(probes)):
        raise ValueError("K is not symmetric")
    return _core.PythonOperator(len(probes), len(probes), K.dtype == np.float32, multiply)


def _batch(
    method: Method, K: Any, y: Any, n_iter: Any, step: Any, sample_weight: Any, solver: str
) -> Floats:
    check_choice(solver, "solver", ("auto", "direct", "krylov"))
    step = check_step(step)
    iterations = check_counts(n_iter, "n_iter")

    if isinstance(K, Gram):
        check_targets(y, symmetric_parts(K)[2].rows)  # before a cache is filled
        matrix = as_matrix(K)
    elif isinstance(K, LinearOperator) or sparse.issparse(K):
        matrix = OperatorMatrix(_python_operator(aslinearoperator(K)))
    else:
        gram = matrix_operator(K, "K", True)
        matrix = OperatorMatrix(gram, gram.diagonal)
    y = check_targets(y, matrix.products.rows)
    fold = Fold(check_weights(sample_weight, len(y)))
    problem = Problem(matrix, y.reshape(len(y), -1), [fold], step)

    given = Given.of([[method]], np.array(iterations)[:, None])
    result = solve(problem, given, solver, FUNCTION_TOLERANCE[matrix.single_precision])
    if warning := result.warning:
        warn(warning, ConvergenceWarning)
    return problem.unscaled(result.models.coefficients).reshape(np.shape(n_iter) + y.shape)
